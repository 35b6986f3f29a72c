"""A small table with a rare class, and ways to fit one model on it."""

import numpy as np
import pandas as pd

from tenfold.evaluation.engines.base import Batch
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.learners.saving import model_file
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tenfold.evaluation.validation.models import check_models, check_models_on
from tenfold.spec.dataset import ReadOptions
from tests.evaluation.support import run, specs

_RANDOM = np.random.default_rng(0)
X = _RANDOM.normal(size=(240, 3))
SHADE = _RANDOM.choice(["dark", "mid", "pale"], 240)
NUMBER = X[:, 0] - X[:, 1] + (SHADE == "pale") + _RANDOM.normal(size=240)
TWO = np.where(NUMBER > 1.6, "rare", "usual")
THREE = np.where(NUMBER < -1, "low", TWO)
MIXED = pd.DataFrame(X, columns=list("abc")).assign(shade=pd.Categorical(SHADE))
WEIGHT = _RANDOM.uniform(0.5, 3, 240)
GROUP = np.arange(240) % 24
TRAIN, TEST = np.arange(180), np.arange(180, 240)
SPLIT = [(TRAIN, TEST)]
RAW = {"preprocess": "none"}


def fold_of(model, data, **context):
    (batch,) = run([model], data, SPLIT, **context)
    assert isinstance(batch, Batch), batch.message
    return batch


def checked(model, data):
    check_models(specs(model))
    return check_models_on(specs(model), data)


def fitted(model, data, rows=TRAIN):
    return Learner(*checked(model, data), data, 0).fit(TrainSet.of(data, rows))


def saved(model, data):
    """Opened again from its file, which may hold only trusted types."""
    _, opened, extra_types = model_file(fitted(model, data), ReadOptions(), TEST)
    assert extra_types == []
    return opened
