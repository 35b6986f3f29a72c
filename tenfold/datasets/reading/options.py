"""Which `read` options a kind of source has a use for."""

from tenfold.datasets.reading.cells import refuse_idle_options, texts
from tenfold.datasets.reading.dates import formatted_dates
from tenfold.datasets.reading.delimited import stated_delimiter
from tenfold.datasets.reading.encoding import check_encoding
from tenfold.spec.dataset import ReadOptions

LAYOUT = ("header", "header_row", "column_names", "skip_lines", "totals_row")
SELF_DESCRIBING = ("delimiter", "quotes", "sheet", *LAYOUT)
IDLE = {
    "delimited text": ("sheet",),
    "a workbook": ("encoding", "delimiter", "quotes"),
    **dict.fromkeys(["JSON", "ARFF", "libsvm", "a Stata, SPSS or SAS file"], SELF_DESCRIBING),
    **dict.fromkeys(["Parquet", "Arrow", "a SQL source"], ("encoding", *SELF_DESCRIBING)),
}


def check_options(options: ReadOptions, kind: str | None = None) -> None:
    if kind:
        refuse_idle_options(options, IDLE[kind], kind)
    if options.encoding:
        check_encoding(options.encoding)
    if options.delimiter:
        stated_delimiter(options.delimiter)
    if options.date_format:
        formatted_dates(texts(["1"]), options.date_format)
