"""The S3 client, which is an optional install."""

from math import ceil
from typing import Any

from tenfold.spec.problem import TenfoldError

ATTEMPTS = 3
LONGEST_SILENCE_SECONDS = 15


def s3_filesystem(
    seconds: float = ATTEMPTS * LONGEST_SILENCE_SECONDS,
) -> tuple[Any, tuple[type[Exception], ...]]:
    """The filesystem, set up by the usual `AWS_*` variables, and the errors that it raises.

    A request that gets no answer fails within about `seconds`, retries included.
    """
    try:
        from aiohttp import ClientError as TransportError
        from botocore.exceptions import BotoCoreError, ClientError
        from s3fs import S3FileSystem
    except ImportError:
        raise TenfoldError(
            "s3_not_installed", "S3 needs an extra: install 'tenfold[s3]'.", status=501
        ) from None
    # Whole seconds, because s3fs keeps a client for each set of options.
    silence = max(1, min(ceil(seconds / ATTEMPTS), LONGEST_SILENCE_SECONDS))
    # The pauses between attempts would outlast a short limit.
    attempts = ATTEMPTS if silence > 2 else 1
    config = {
        "connect_timeout": min(silence, 5),
        "read_timeout": silence * ATTEMPTS // attempts,
        "retries": {"mode": "standard", "total_max_attempts": attempts},
    }
    # Other hosts write too, so no listing may be remembered.
    s3 = S3FileSystem(use_listings_cache=False, config_kwargs=config)
    s3.retries = 1  # Its own tries would multiply botocore's.
    return s3, (OSError, BotoCoreError, ClientError, TransportError)
