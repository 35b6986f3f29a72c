"""A job that takes long enough to be disturbed, and the check that it came through whole."""

from collections import Counter
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from harness.jobs import noisy_table
from harness.servers import wait_for

FOLDS = 8


def with_faulty_plugin(folder):
    """Options for a `Service` that offers the estimator `Faulty`."""
    log = folder / "fits.log"
    log.touch()
    return {"env": {"PYTHONPATH": str(Path(__file__).with_name("faulty")), "FAULTY_LOG": str(log)}}


class Trial:
    def __init__(self, service, seconds=0.3, faults=(None,), **fields):
        self.service, self.tag = service, uuid4().hex
        params = {"seconds": seconds, "tag": self.tag}
        model = {"estimator": "Faulty", "params": params, "grid": {"fault": list(faults)}}
        request = service.request(
            noisy_table(),
            models=[model | {"preprocess": "none"}],
            metrics=["r2"],
            **{"cv": {"method": "kfold", "n_splits": FOLDS}} | fields,
        )
        self.id = service.submit(request)

    def fits(self):
        """The training set and the process of each fit that has begun."""
        lines = Path(self.service.extra_env["FAULTY_LOG"]).read_text().splitlines()
        return [line.split()[1:] for line in lines if line.startswith(self.tag)]

    def midway(self):
        """Returns once some folds are stored and others have only just begun."""
        wait_for(lambda: self.service.job(self.id)["progress"]["done"] >= 2)
        self.stored = self.service.folds({"id": self.id})
        begun = len(self.fits())
        wait_for(lambda: len(self.fits()) > begun, every=0.005)
        return self

    def check(self):
        """The scores are an undisturbed run's, each fold counts once, none stored was redone."""
        job = self.service.wait(self.id)
        table = noisy_table()
        X, y = table.drop(columns="y"), table["y"]
        splitter = KFold(FOLDS, shuffle=True, random_state=0)
        expected = cross_val_score(LinearRegression(fit_intercept=False), X, y, cv=splitter)
        scores = [fold["scores"]["r2"] for fold in self.service.folds(job)]
        assert scores == pytest.approx(expected, rel=1e-9)
        assert job["results"][0]["scores"]["r2"]["value"] == pytest.approx(np.mean(expected))
        assert job["progress"]["done"] == FOLDS
        assert sorted(self.service.table(job, "predictions").row) == list(range(len(y)))
        tries = Counter(training_set for training_set, _ in self.fits())
        splits = list(splitter.split(X))
        for fold in getattr(self, "stored", ()):
            assert tries[f"{y[splits[fold['fold']][0]].sum():.6f}"] == 1
