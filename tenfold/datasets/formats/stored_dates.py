"""Dates in Stata, SPSS and SAS: numbers that only a column's display format marks as dates.

pyreadstat converts a few of these formats, and fails on a date outside Python's range.
"""

import re

import numpy as np
import pyarrow as pa

from tenfold.datasets.arrays import Array
from tenfold.datasets.columns.dates import TIMESTAMP

ORIGINS = {"Stata": "1960-01-01", "SAS": "1960-01-01", "SPSS": "1582-10-14"}
SAS_WIDTH = r"\d*\.?\d*"
# What the numbers count, by display format.
UNITS = {
    "Stata": {
        r"%-?t?d.*": "day",
        r"%-?t[cC].*": "millisecond",
        r"%-?tw.*": "week",
        r"%-?tm.*": "month",
        r"%-?tq.*": "quarter",
        r"%-?th.*": "half",
    },
    "SPSS": {r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": "second"},
    "SAS": {
        r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[TNXZ]|LX)"
        rf"|NLDATM[A-Z]*|EURDFDT){SAS_WIDTH}": "second",
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MONYY|MONNAME|MONTH|QTRR?"
        r"|YEAR|DAY|DOWNAME|JULIAN|JULDAY|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|([BE]|IS)8601DA"
        rf"|NLDATE[A-Z]*|EURDF(D[DEN]|DWN|M[NY]|WDX|WKX)|MINGUO|NENGO){SAS_WIDTH}": "day",
    },
}
MICROSECONDS = {"millisecond": 10**3, "second": 10**6, "day": 86_400 * 10**6}
MONTHS = {"month": 1, "quarter": 3, "half": 6}
STATA_WEEKS_IN_A_YEAR = 52
FAR_PERIODS = 500_000
# Stata's %tC counts the leap seconds, which came just before these months.
JANUARIES = (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)
JULYS = (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)
LEAP_MONTHS = [f"{year}-01" for year in JANUARIES] + [f"{year}-07" for year in JULYS]
LEAP_SECONDS = np.array(sorted(LEAP_MONTHS), "M8[us]")


def with_dates(numbers: Array, program: str, display_format: str) -> Array:
    """Timestamps if the format is that of a date, and otherwise the numbers as they are."""
    if program != "Stata":
        display_format = display_format.upper()
    formats = UNITS[program].items()
    unit = next((unit for pattern, unit in formats if re.fullmatch(pattern, display_format)), None)
    if unit is None:
        return numbers
    counts, origin = numbers.to_numpy(zero_copy_only=False), np.datetime64(ORIGINS[program])
    # Far dates would overflow. Clipped, they are still out of range, and so become missing.
    far = 2**61 // MICROSECONDS[unit] if unit in MICROSECONDS else FAR_PERIODS
    absent, counts = np.isnan(counts), np.nan_to_num(counts).clip(-far, far)
    whole = np.floor(counts).astype(np.int64)
    if unit in MICROSECONDS:
        ticks = whole * MICROSECONDS[unit] + np.rint(counts % 1 * MICROSECONDS[unit]).astype(int)
        dates = origin + ticks.astype("m8[us]")
        if re.match(r"%-?tC", display_format):
            leaps = LEAP_SECONDS + np.arange(len(LEAP_SECONDS)).astype("m8[s]")
            dates -= np.searchsorted(leaps, dates, side="right").astype("m8[s]")
    elif unit in MONTHS:
        dates = origin.astype("M8[M]") + (whole * MONTHS[unit]).astype("m8[M]")
    else:
        years, weeks = np.divmod(whole, STATA_WEEKS_IN_A_YEAR)
        dates = origin.astype("M8[Y]") + years.astype("m8[Y]") + (7 * weeks).astype("m8[D]")
    return pa.array(dates.astype("M8[us]"), TIMESTAMP, mask=absent)
