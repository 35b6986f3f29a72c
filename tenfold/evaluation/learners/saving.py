"""A fitted model as a skops file, which the client opens without Tenfold."""

from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import pyarrow as pa

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import is_a, needs_dense
from tenfold.evaluation.learners.columns import given_raw_columns
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.preprocessing.pipeline import AutoPreprocessor
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.spec.dataset import ReadOptions
from tenfold_client.model.loading import model_from
from tenfold_client.model.trusted import TRUSTED_TYPES


def model_file(model: FittedModel, read: ReadOptions, rows: Ints) -> tuple[bytes, Any, list[str]]:
    """The file, the model in it, and its types that `load_model` must be told to trust.

    Raises unless the file, opened again, predicts these rows as the model does.
    """
    import skops.io

    expected = model.predict(model.learner.data, rows)
    content = skops.io.dumps(_saved(model, read), compression=ZIP_DEFLATED, compresslevel=1)
    extra_types = sorted(set(skops.io.get_untrusted_types(data=content)) - TRUSTED_TYPES)
    saved, data = model_from(content, extra_types), model.learner.data
    table = {each.name: each.take(rows).arrow.to_pandas() for each in data.features}
    if data.task == "regression":
        same = np.allclose(saved.predict(table), expected.predicted, rtol=1e-6, atol=0)
    else:
        same = saved.predict(table).tolist() == [data.classes[at] for at in expected.predicted]
    if expected.proba is not None:
        same &= np.allclose(saved.predict_proba(table), expected.proba[:, model.classes])
    if not same:
        raise ValueError("Once saved, this model does not predict as it did.")
    return content, saved, extra_types


def _saved(model: FittedModel, read: ReadOptions) -> Any:
    from tenfold_client.model.columns import MISSING_ANYWHERE, SavedColumn
    from tenfold_client.model.saved import SavedModel

    def described(column: Column) -> SavedColumn:
        levels = [] if column.is_numeric else column.levels.tolist()
        return SavedColumn(
            column.name,
            column.type,
            missing=[each.strip() for each in read.missing or ()],
            decimal=read.decimal or ".",
            date_format=read.date_format,
            levels=sorted(MISSING_ANYWHERE.intersection(levels))
            if column.type == "text"
            else levels,
            had_gaps=bool(column.arrow.null_count),
            is_whole=pa.types.is_integer(column.arrow.type),
            keeps_unseen=not refuses_unseen,
        )

    data, spec, estimator = model.learner.data, model.learner.spec, model.estimator
    if len(model.classes) == 1:
        raise ValueError("The rows to fit on hold only one class.")
    assert isinstance(model.preprocessor, AutoPreprocessor | Steps)
    preprocessor, used = model.preprocessor.for_saving()
    refuses_unseen = any(is_a(each, *traits.XGBOOST) for each in given_raw_columns(spec, estimator))
    columns = [described(each) for each in data.features if each.name in used]
    saved = SavedModel(columns, preprocessor, estimator, needs_dense(estimator))
    saved.hides_names = model.learner.hides_names
    if data.task == "classification":
        labels = [data.classes[at] for at in model.classes]
        saved.classes_ = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        saved.is_reversed, saved.threshold = model.learner.swaps_classes, spec.cutoff
        saved.positive_label = None if data.positive is None else data.classes[data.positive]
    return saved
