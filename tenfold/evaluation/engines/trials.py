"""A fit on a sample of the rows, from which an engine tells whether it would save time."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import recording_warnings
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.preprocessing.inputs import TrainSet


def trial_fit(context: RunContext, candidate: Candidate, size: int, **params: Any) -> Any:
    """The fitted estimator; or None if the fit raises, as where the sample lacks a class."""
    data, spec = context.data, candidate.spec
    rows = np.sort(np.random.default_rng(0).choice(len(data), size, replace=False))
    spec = spec.model_copy(update={"params": spec.params | params})
    try:
        with recording_warnings():
            return QuickLearner(spec, data, context.seed).fit(TrainSet.of(data, rows)).estimator
    except MemoryError:
        raise
    except Exception:
        return None
