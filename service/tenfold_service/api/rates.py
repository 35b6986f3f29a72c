"""A limit on each project's request rate, in each API process."""

from time import monotonic

from tenfold.spec.problem import TenfoldError


class RateLimit:
    """A token bucket that holds one second's requests."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, project: str) -> None:
        moment = monotonic()
        tokens, counted_at = self._buckets.get(project, (self._per_second, moment))
        tokens = min(self._per_second, tokens + (moment - counted_at) * self._per_second)
        if tokens < 1:
            detail = f"The limit is {self._per_second:,} requests a second. Slow down, or use wait."
            raise TenfoldError("rate_limited", detail, status=429)
        self._buckets[project] = (tokens - 1, moment)
