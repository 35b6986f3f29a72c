"""Before the first fold: take the snapshot, fill in the request, store the splits, pick engines."""

import json
from dataclasses import replace
from hashlib import sha256

import numpy as np

from tenfold import __version__
from tenfold.automation.gates.rules import check_rules
from tenfold.datasets.snapshots import snapshot_source
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.estimators.catalog import library_versions
from tenfold.evaluation.splitters import make_folds, pack_folds, set_aside
from tenfold.evaluation.validation.resolve import resolve
from tenfold.execution.messages import Claim, JobRef, Outputs, Prepared
from tenfold.execution.opened import FINAL_TEST_FILE, FOLDS_FILE, SPLIT_CHOICE_FILE, OpenedJob
from tenfold.execution.plan import lanes_for
from tenfold.execution.workspace import Workspace
from tenfold.queue.work import EXTERNAL, REUSE, PendingWork
from tenfold.spec.dataset import DatasetRef, Snapshot
from tenfold.storage.job_files import write_folds

REUSED_ROWS_PER_LANE = 2_000_000


def snapshot(workspace: Workspace, ref: JobRef) -> Snapshot:
    source = DatasetRef.model_validate(ref.request["dataset"])
    return snapshot_source(source, workspace.store, workspace.settings)


def prepare(workspace: Workspace, ref: JobRef) -> Prepared:
    store = workspace.store
    submitted = OpenedJob(ref, store)
    request, all_data, choice = resolve(submitted.request, submitted.table, ref.precedent)
    check_rules(request)

    job = workspace.open(replace(ref, request=request.to_json(), precedent=None))
    job.table, job.all_data = submitted.table, all_data
    job.final_test = set_aside(request.cv, all_data)
    job.folds = make_folds(request.cv, job.data)
    write_folds(store, ref.file(FOLDS_FILE), job.folds)
    if job.final_test is not None:
        write_folds(store, ref.file(FINAL_TEST_FILE), job.final_test)
    if choice is not None:
        with store.writing(ref.file(SPLIT_CHOICE_FILE)) as path:
            path.write_bytes(choice.model_dump_json().encode())

    setting = _setting_hash(job)
    local_models = [model for model in request.models if not model.external]
    return Prepared(
        job=job.ref,
        versions={"tenfold": __version__, **library_versions(local_models)},
        folds=job.folds.count,
        names=[candidate.name for candidate in job.candidates],
        reuse_keys=[_reuse_key(job, setting, candidate) for candidate in job.candidates],
    )


def _setting_hash(job: OpenedJob) -> str:
    """All that decides a model's predictions, but for the model."""
    request = job.request
    roles = request.dataset.model_dump(include={"target", "group", "time", "weight"})
    roles |= {"positive": job.data.positive, "features": [each.name for each in job.data.features]}
    facts = [job.ref.project, job.ref.snapshot, __version__, request.task, request.seed, roles]
    facts += [request.missing_indicators is False, bool(request.normalize_weights)]
    facts += [request.aim_at_positive_label is False, bool(request.skip_empty_group_or_time)]
    facts += [request.dataset.features is None]  # Listing the features keeps the ids among them.
    digest = sha256(json.dumps(facts).encode())
    for folds in (job.folds, job.final_test):
        for name, array in sorted(pack_folds(folds).items()) if folds else ():
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _reuse_key(job: OpenedJob, setting: str, candidate: Candidate) -> str:
    spec = candidate.spec
    if spec.external:
        return job.ref.id  # Nothing is known of it, so it matches no other job's.
    model = spec.model_dump(mode="json", exclude={"name"})
    model["params"] = sorted(spec.params.items())
    chooses_by = spec.tune and job.request.metrics[0]
    facts = [setting, model, chooses_by, library_versions([spec])]
    return sha256(json.dumps(facts).encode()).hexdigest()


def plan(
    workspace: Workspace, order: Claim, prepared: Prepared, stored: Outputs
) -> list[PendingWork]:
    job = workspace.open(prepared.job)
    count = prepared.folds
    every_fold = [[0, count]]
    lanes = [
        PendingWork(EXTERNAL, [c.index], every_fold, count)
        for c in job.candidates
        if c.spec.external
    ]

    reused = sorted(stored)
    per_lane = max(1, REUSED_ROWS_PER_LANE // (len(job.data) * job.folds.repeats + count))
    for start in range(0, len(reused), per_lane):
        models = reused[start : start + per_lane]
        sources = [(at, stored[at][0].model, [out.file for out in stored[at]]) for at in models]
        lanes.append(PendingWork(REUSE, models, every_fold, count, sources))

    to_run = [c for c in job.candidates if not c.spec.external and c.index not in stored]
    return lanes + lanes_for(job.work(order.slots), to_run, every_fold)
