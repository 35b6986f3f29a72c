"""Trials too slow for CI. They use the same fixtures as `tests/`."""

from tests.conftest import *  # noqa: F403
