"""Holding an engine to the refit engine."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Failure, RunContext
from tenfold.evaluation.engines.registry import REFIT
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.models import ModelSpec

SCALER = [{"transformer": "StandardScaler"}]
METRICS = {
    "regression": ["mse", "mae", "median_ae", "r2"],
    "classification": ["accuracy", "log_loss", "brier"],
}


@dataclass
class Job:
    context: RunContext
    candidates: list

    @property
    def every_fold(self):
        return np.arange(self.context.folds.count)

    def but(self, **changes):
        return Job(replace(self.context, **changes), self.candidates)


def job_of(data, cv, *models, **options):
    metrics = METRICS[data.task] + ["roc_auc"] * (len(data.classes) == 2)
    context = RunContext(data, make_folds(cv, data), **{"metrics": metrics} | options)
    return Job(context, candidates_of([ModelSpec.model_validate(model) for model in models]))


def answers_of(engine, job, folds=None):
    """What an engine yields for each candidate, when its groups are run as it plans them."""
    answers = defaultdict(list)
    for group in engine.plan(job.context, job.candidates):
        wanted = job.every_fold if folds is None else np.asarray(folds)
        size = group.folds_per_unit or len(wanted)
        for start in range(0, len(wanted), size):
            for answer in engine.run(job.context, group.candidates, wanted[start : start + size]):
                answers[answer.candidate].append(answer)
    return answers


def joined(batches, side="test"):
    return Predictions.joined([getattr(batch, side) for batch in batches])


def served_share(engine, job, plain=REFIT, folds=None):
    """Check every answer against `plain`'s, and return the share of the folds answered."""
    served = 0
    for candidate, batches in answers_of(engine, job, folds).items():
        if failures := [each for each in batches if isinstance(each, Failure)]:
            assert failures == [*plain.run(job.context, [candidate], np.array([failures[0].fold]))]
            continue
        answered = joined(batches).folds
        assert len(set(answered)) == len(answered), "a fold was answered twice"
        refits = _refits(job.context, candidate, answered, plain)
        for side in ("test", "train") if job.context.train_scores else ("test",):
            _assert_agree(job.context, candidate, joined(batches, side), joined(refits, side), side)
        assert _unconverged(batches) == _unconverged(refits)
        served += len(answered)
    return served / (len(job.every_fold if folds is None else folds) * len(job.candidates))


def _unconverged(batches):
    """Without the digits, which may be rounding."""
    warned = (each for batch in batches for each in batch.warnings)
    return {re.sub(r"\S*\d\S*", "", each) for each in warned if each.startswith("Convergence")}


def _refits(context, candidate, folds, plain=REFIT):
    refits = list(plain.run(context, [candidate], folds))
    failures = [each.message for each in refits if isinstance(each, Failure)]
    assert not failures, f"answered a fold on which a refit fails: {failures}"
    return refits


def _assert_agree(context, candidate, got, want, side):
    np.testing.assert_array_equal(got.offsets, want.offsets)
    np.testing.assert_array_equal(got.rows, want.rows)
    assert (got.proba is None, got.decision is None) == (want.proba is None, want.decision is None)
    if context.data.task == "classification":
        np.testing.assert_array_equal(got.predicted, want.predicted)
    if want.proba is not None:
        np.testing.assert_allclose(got.proba, want.proba, rtol=0, atol=1e-8)
    if want.decision is not None:
        np.testing.assert_allclose(got.decision, want.decision, rtol=1e-8, atol=1e-8)
    ours, theirs = _scores(context, got), _scores(context, want)
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(theirs))
    gap = np.nan_to_num(abs(ours - theirs))
    allowed = np.maximum(1e-8 * np.nan_to_num(abs(theirs)), 1e-10)
    if (gap > allowed).any():
        for seed in range(3):
            reordered = replace(context, folds=_Reordered(context.folds, seed))
            again = _scores(context, joined(_refits(reordered, candidate, got.folds), side))
            allowed = np.fmax(allowed, 10 * abs(again - theirs))
    assert (gap <= allowed).all(), f"{candidate.name}: {(gap / allowed).max():.3g} times too far"


def _scores(context, predictions):
    return np.array(list(score_folds(context.metrics, predictions, context.data).values()))


@dataclass
class _Reordered:
    """The same folds, with their training rows in another order."""

    folds: object
    seed: int

    def split(self, fold):
        train, test = self.folds.split(fold)
        return np.random.default_rng(self.seed).permutation(train), test
