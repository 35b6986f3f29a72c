"""API keys. Only a key's hash is stored: it is 256 random bits, so a fast hash is enough."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import func, insert, select, update

from tenfold.db.columns import now
from tenfold.db.database import Database, Record
from tenfold.db.tables import api_keys
from tenfold.spec.problem import TenfoldError, not_found

DEFAULT_PROJECT = "default"


@dataclass(frozen=True)
class Caller:
    project: str = DEFAULT_PROJECT
    read_only: bool = False


def digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()


def create_key(database: Database, project: str, name: str, read_only: bool) -> tuple[str, str]:
    """The key's id, and the key itself, which cannot be shown again."""
    if not project or project != project.strip() or not project.isprintable():
        detail = f"A project's name is printable, with no space at either end; got {project!r}."
        raise TenfoldError("invalid_project", detail if project else "A project needs a name.")
    key_id, key = secrets.token_hex(6), f"tf_{secrets.token_urlsafe(32)}"
    row = {"id": key_id, "project": project, "name": name, "read_only": read_only}
    with database.writing() as connection:
        connection.execute(insert(api_keys).values(**row, digest=digest(key), created_at=now()))
    return key_id, key


def list_keys(database: Database) -> Sequence[Record]:
    shown = api_keys.c["id", "project", "name", "read_only", "created_at", "revoked_at"]
    with database.reading() as connection:
        return connection.execute(select(*shown).order_by(api_keys.c.seq)).all()


def revoke_key(database: Database, key_id: str) -> None:
    """The row stays, so that revoking the last key does not open the service."""
    revoked = {"revoked_at": func.coalesce(api_keys.c.revoked_at, now())}
    with database.writing() as connection:
        if not connection.execute(update(api_keys).filter_by(id=key_id).values(revoked)).rowcount:
            raise not_found("key", key_id)


def any_key_made(database: Database) -> bool:
    with database.reading() as connection:
        return connection.execute(select(api_keys.c.seq).limit(1)).first() is not None


def caller_with(database: Database, key: str) -> Caller | None:
    find = select(*api_keys.c["project", "read_only"]).filter_by(
        digest=digest(key), revoked_at=None
    )
    with database.reading() as connection:
        found = connection.execute(find).first()
    return None if found is None else Caller(*found)
