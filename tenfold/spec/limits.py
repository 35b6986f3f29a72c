"""Fixed limits on a request. The catalog publishes them."""

from tenfold.spec.base import Report


class Limits(Report):
    request_bytes: int = 1_048_576
    request_nesting: int = 32
    request_values: int = 50_000
    rows: int = 100_000_000
    columns: int = 25_000
    classes: int = 1_000
    results: int = 1_000
    """Models in a job, counting each combination of a grid; and candidates in one `tune`."""
    folds: int = 2_000_000
    fold_results: int = 10_000_000
    """Folds times results."""
    predictions: int = 200_000_000
    """Held-out values stored for a job: test rows times results times outputs for a row."""
    stored_split_rows: int = 200_000_000
    """Rows times splits (or repeats), for the methods whose splits are drawn and stored."""
    page_items: int = 1_000
    wait_seconds: int = 300


LIMITS = Limits()
