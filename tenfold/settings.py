"""What an operator sets, through `TENFOLD_*` environment variables."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

GIB = 1024**3
HOST = r"(\[[^]]+]|[^@/?#:,]*)(:\d{1,5})?"
SAFE_TO_PARSE = re.compile(rf"[^/]+//([^@/?#]*@)?{HOST}(,{HOST})*([/?][^@]*)?")
OWN_PATHS = ("v1", "jobs", "history", "schedules", "new", "uploads", "static", "docs", "metrics")
SCHEMES = {
    "database_url": ("postgresql", "postgres", "postgresql+psycopg"),
    "broker_url": ("redis", "rediss", "redis+socket"),
}


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TENFOLD_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
        validate_default=True,
    )

    home: Path = Path("~/.tenfold")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    store_url: str | None = None
    cache_bytes: int = Field(default=20 * GIB, gt=0)

    allowed_uris: CommaList = []
    connections: dict[str, SecretStr] = {}
    source_timeout_seconds: float = Field(default=600, gt=0)
    max_dataset_bytes: int = Field(default=8 * GIB, gt=0)
    read_memory_bytes: int | None = Field(default=None, gt=0)
    read_timeout_seconds: float = Field(default=600, gt=0)
    transfer_timeout_seconds: float = Field(default=60, gt=0)

    pool: str = Field(default="default", pattern="^[a-z0-9][a-z0-9_-]*$", max_length=63)
    lease_seconds: float = Field(default=30, ge=1)
    fold_timeout_seconds: float = Field(default=6 * 3600, gt=0)
    fold_memory_bytes: int | None = Field(default=None, gt=0)
    external_timeout_seconds: float = Field(default=7 * 86400, gt=0)

    path_prefix: str = ""
    api_key: SecretStr | None = Field(default=None, min_length=20)
    max_queued_jobs: int = Field(default=10_000, gt=0)
    max_requests_per_second: int = Field(default=2_000, gt=0)
    retention_days: float | None = Field(default=None, gt=0)

    allowed_webhooks: CommaList = []
    webhook_secret: SecretStr | None = None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("path_prefix")
    @classmethod
    def _a_path(cls, prefix: str) -> str:
        steps = [step for step in prefix.split("/") if step]
        if not all(re.fullmatch(r"[\w~-][\w.~-]*", step, re.ASCII) for step in steps):
            raise ValueError("expected a path, such as /tenfold")
        if steps and steps[0] in OWN_PATHS:
            raise ValueError(f"/{steps[0]} is one of Tenfold's own paths; begin with another")
        return "".join(f"/{step}" for step in steps)

    @field_validator("database_url", "broker_url")
    @classmethod
    def _well_formed(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = SCHEMES[str(info.field_name)]
        if url is None:
            return None
        if url.get_secret_value().partition("://")[0] not in schemes:
            raise ValueError(f"expected a URL that starts with {schemes[0]}://")
        # A driver would take part of such a password for the host or port, and print it.
        if not SAFE_TO_PARSE.fullmatch(url.get_secret_value()):
            raise ValueError("the URL is malformed; percent-encode any @ / ? # in its password")
        return url

    @field_validator("broker_url")
    @classmethod
    def _one_checked_server(cls, url: SecretStr | None) -> SecretStr | None:
        text = url.get_secret_value() if url else ""
        try:
            parts = urlsplit(text)
        except ValueError:  # Its message quotes the password.
            parts = None
        # Celery splits a URL at a semicolon, and prints what comes before it as a wrong port.
        if parts is None or ";" in text:
            raise ValueError("the URL is malformed; percent-encode the symbols in its password")
        if "," in parts.netloc.rpartition("@")[2]:
            raise ValueError("expected one host: the address that follows the primary")
        # Celery takes a word that it does not know for "none".
        asked = parse_qs(parts.query).get("ssl_cert_reqs", [])
        if not {"required", "none", "CERT_REQUIRED", "CERT_NONE"}.issuperset(asked):
            raise ValueError("ssl_cert_reqs must be required or none")
        return url
