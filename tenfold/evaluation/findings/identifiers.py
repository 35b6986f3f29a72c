"""Features that only tell the rows apart."""

from collections.abc import Sequence

from tenfold.evaluation.core.candidates import columns_seen
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.preprocessing.identifiers import identifiers_among
from tenfold.spec.models import ModelSpec
from tenfold.spec.names import listing, quoted
from tenfold.spec.scores import Finding


def identifiers(sample: TableSample) -> list[int]:
    """The positions of the features that number or name the rows."""
    features = sample.data.features
    names = sample.data.left_out or identifiers_among(features)
    return [at for at, column in enumerate(features) if column.name in names]


def id_column(names: list[str], data: Data, models: Sequence[ModelSpec]) -> Finding:
    given_to = [str(each.name) for each in models if columns_seen(each, data).intersection(names)]
    risk = "A model can learn the table's order from it, which new rows will not share."
    if not data.left_out:
        outcome = (
            "It was kept, as dataset.features lists it or there is nothing else to predict from. "
            f"{risk} Take it out of the features."
        )
    elif given_to:
        outcome = (
            'Only preprocess "auto" leaves it out, and not from features that a model lists, '
            f"so it was kept for {listing(given_to)}. "
            f"{risk} Add it to dataset.exclude."
        )
    else:
        outcome = (
            'Preprocess "auto" left it out, so the scores owe nothing to it. '
            "If it is a measurement, list it in dataset.features."
        )
    message = f"{quoted(names)} only tells the rows apart, as an id or a row number does. {outcome}"
    return Finding(code="id_column", message=message, columns=names)
