from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from harness.tables import table_of
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.validation.resolve import resolve
from tenfold.spec.request import JobRequest

RIDGE = {"estimator": "Ridge", "preprocess": "none"}
FOLDS = KFold(4, shuffle=True, random_state=0)


def linear_table(rows=400, seed=0):
    """y = 2a + b + noise of variance 1. Column c is unrelated."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return table.assign(y=2 * table.a + table.b + random.normal(size=rows))


def prepared(table, model, roles=None, **request):
    """What a view needs of a job, without a deployment."""
    dataset = {"id": "d", "target": "y", **(roles or {})}
    asked = JobRequest(dataset=dataset, models=[model], **request)
    request, data, _ = resolve(asked, table_of(table))
    folds, candidates = make_folds(request.cv, data), candidates_of(request.models)
    return SimpleNamespace(request=request, data=data, folds=folds, candidates=candidates)
