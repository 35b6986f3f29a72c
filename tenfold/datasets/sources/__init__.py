"""Where tables come from."""

from pathlib import Path

from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.problem import TenfoldError


def check_source(ref: DatasetRef, settings: Settings) -> None:
    """Refuses what can be refused without reading any data."""
    if ref.id is None and not (
        ref.uri
        and any(
            Path(ref.uri).resolve().is_relative_to(Path(a).resolve()) for a in settings.allowed_uris
        )
    ):
        raise TenfoldError(
            "uri_not_allowed",
            f"{ref.uri!r} is not under TENFOLD_ALLOWED_URIS.",
            "/dataset/uri",
            403,
        )
