"""The S3 client, which is an optional install."""

from typing import Any

from tenfold.spec.problem import TenfoldError


def s3_filesystem() -> tuple[Any, tuple[type[Exception], ...]]:
    """The filesystem, set up by the usual `AWS_*` variables, and the errors that it raises."""
    try:
        from aiohttp import ClientError as TransportError
        from botocore.exceptions import BotoCoreError, ClientError
        from s3fs import S3FileSystem
    except ImportError:
        raise TenfoldError(
            "s3_not_installed", "S3 needs an extra: install 'tenfold[s3]'.", status=501
        ) from None
    # Other hosts write too, so no listing may be remembered.
    s3 = S3FileSystem(use_listings_cache=False)
    return s3, (OSError, BotoCoreError, ClientError, TransportError)
