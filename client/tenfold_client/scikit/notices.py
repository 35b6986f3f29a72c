"""The warnings that a caller of `cross_validate` gets."""

from collections.abc import Iterator

from tenfold_client.documents import JobDocument

# The findings that mean a score may be too good or too poor, each with scikit-learn's remedy.
REMEDIES = {
    "target_leak": "drop them from X, unless they are known before y is",
    "id_column": "drop it from X",
    "duplicate_rows": "drop the copies, or give them one group",
    "possible_groups": "pass groups and a splitter such as GroupKFold",
    "possible_time_order": "sort the rows by time and use TimeSeriesSplit",
    "sorted_rows": "pass a splitter with shuffle=True",
}
OF_COLUMNS_ALONE = ("target_leak",)
OF_ROWS_ALONE = ("duplicate_rows", "sorted_rows")


class RanLocallyWarning(UserWarning):
    """The service could not give scikit-learn's answer, so scikit-learn ran in this process."""


class FindingWarning(UserWarning):
    """The service found a reason to distrust the scores."""

    def __init__(self, message: str, code: str = "", columns: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.code, self.columns = code, columns


def warnings_of(
    job: JobDocument, *, has_callers_rows: bool, has_callers_columns: bool
) -> Iterator[Warning]:
    """A job on rows that were picked for one split says nothing of their order or their copies.
    One on a sparse matrix says nothing of its columns."""
    from sklearn import exceptions

    told = set(REMEDIES if has_callers_rows else OF_COLUMNS_ALONE)
    for finding in job["findings"]:
        if (code := finding["code"]) in told and (has_callers_columns or code in OF_ROWS_ALONE):
            message = f"{code}: {finding['message']} (With scikit-learn: {REMEDIES[code]}.)"
            yield FindingWarning(message, code, tuple(finding["columns"]))
    for warned in job["results"][0]["warnings"]:
        name, _, message = warned.partition(": ")
        if name in ("ConvergenceWarning", "FitFailedWarning"):
            yield getattr(exceptions, name)(message)
