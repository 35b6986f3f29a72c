"""When a schedule is next due."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@cache
def _zone_names() -> list[str]:
    # `localtime` is each host's own zone, on which replicas need not agree.
    return sorted(available_timezones() - {"localtime"})


def _zone(name: str) -> ZoneInfo:
    if name not in _zone_names():
        detail = f"There is no time zone {name!r}. {suggestion(name, _zone_names())}"
        raise TenfoldError("unknown_timezone", detail, "/timezone")
    return ZoneInfo(name)


def _invalid(cron: str, why: str) -> TenfoldError:
    detail = (
        f"The cron expression {cron!r} {why}. "
        "Give minute, hour, day, month and weekday, as in '30 6 * * MON-FRI'."
    )
    return TenfoldError("invalid_cron", detail, "/cron")


def next_tick(cron: str, timezone: str, after: datetime) -> datetime:
    """The first tick later than `after`, in UTC.

    As in Debian's cron, a set time of day comes once on the day that clocks skip or repeat it.
    """
    expression = NICKNAMES.get(cron, cron)
    start = (after.astimezone(UTC) - timedelta(minutes=1)).astimezone(_zone(timezone))
    try:
        seconds = sorted(CronSim(expression, start).seconds)
        # cronsim applies its daylight-saving rules only to five fields, so we add the seconds.
        minutes = CronSim(" ".join(expression.split()[-5:]), start)
    except CronSimError as error:
        raise _invalid(cron, f"cannot be read: {str(error).lower()}") from None
    except (AssertionError, TypeError):  # cronsim trips on a step after `#` or `L`.
        raise _invalid(cron, "cannot be read") from None
    for minute in minutes:
        for second in seconds:
            # Inside a repeated hour, cronsim also offers the first, past, time round.
            if (tick := minute.astimezone(UTC) + timedelta(seconds=second)) > after:
                return tick
    raise _invalid(cron, "never comes due")
