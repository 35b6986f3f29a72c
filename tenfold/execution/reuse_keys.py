"""Hashes of all that decides a model's predictions, so that another job's can be reused."""

import json
from collections.abc import Sequence
from hashlib import sha256

from tenfold import __version__
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.tuning import tuning_metrics
from tenfold.evaluation.estimators.catalog import library_versions
from tenfold.execution.opened import OpenedJob
from tenfold.queue.work import RunRef
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.metrics import meaning_of


def reuse_keys(job: OpenedJob, run: RunRef, candidates: Sequence[Candidate]) -> dict[int, str]:
    setting: list[object] = [_setting_hash(job), run.view, run.collector]
    if run.name != CROSS_VALIDATION:  # These may store scores, and draw by the kind of split.
        request = job.request
        setting += [request.dataset.series, request.cv.to_json()]
        setting += [library_versions([], request.metrics)]
    return {each.index: _key(job, setting, each) for each in candidates}


def _setting_hash(job: OpenedJob) -> str:
    """All that decides a model's predictions, but for the model."""
    request = job.request
    roles = request.dataset.model_dump(include={"target", "group", "time", "weight"})
    roles |= {"positive": job.data.positive, "features": [each.name for each in job.data.features]}
    facts = [job.ref.project, job.ref.snapshot, __version__, request.task, request.seed, roles]
    facts += [request.missing_indicators is False, bool(request.normalize_weights)]
    facts += [request.aim_at_positive_label is False, bool(request.skip_empty_group_or_time)]
    facts += [request.dataset.features is None]  # Listing the features keeps the ids among them.
    if request.dataset.given_as:
        facts.append(request.dataset.given_as.to_json())
    return sha256(json.dumps([*facts, job.folds_hash]).encode()).hexdigest()


def _key(job: OpenedJob, setting: object, candidate: Candidate) -> str:
    spec = candidate.spec
    if spec.external:
        return job.ref.id  # Nothing is known of it, so it matches no other job's.
    model = spec.model_dump(mode="json", exclude={"name"})
    model["params"] = sorted(spec.params.items())
    metrics = tuning_metrics(spec, job.request.metrics)
    chooses_by = spec.tune and [*map(meaning_of, metrics), job.request.dataset.series]
    facts = [setting, model, chooses_by, library_versions([spec], metrics if spec.tune else ())]
    if spec.early_stopping:  # Equal folds may come from splits that slice them differently.
        facts += [job.data.is_in_time_order, job.data.gap]
    return sha256(json.dumps(facts).encode()).hexdigest()
