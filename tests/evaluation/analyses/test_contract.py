"""An analysis that is only a class and a registry entry runs as part of a job."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

from harness.in_process import PROJECT, in_process
from harness.jobs import QUICK, noisy_table
from harness.tables import table_of
from tenfold.evaluation.analyses.base import ModelAnalysis
from tenfold.evaluation.analyses.checks import check_analyses
from tenfold.evaluation.analyses.registry import ANALYSES
from tenfold.evaluation.analyses.runs import Collector, Run, View
from tenfold.jobs.documents import get_job
from tenfold.spec.base import Count, Params, Report
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold_service.app import create_app
from tenfold_workers.steps import RunUnit

RIDGE = {"estimator": "Ridge", "preprocess": "none"}
TABLE = noisy_table()
X, Y = TABLE.drop(columns="y"), TABLE["y"].to_numpy()
FOLDS = KFold(4, shuffle=True, random_state=0)


class Found(Report):
    found: Params


class RolledTarget(View):
    by: int

    def apply(self, job):
        return replace(job.data, y=np.roll(job.data.y, self.by)), job.folds


class OneAtATime(ModelAnalysis):
    """Asks for each run only once the one before has finished."""

    rounds: Count = 2

    def runs(self, job, finished):
        runs = [
            Run(f"rolled/{n}", [self.candidate(finished)], RolledTarget(by=n))
            for n in range(self.rounds)
        ]
        return runs[: sum(run in finished for run in runs) + 1]

    def report(self, job, finished):
        runs = self.runs(job, finished)
        return Found(found={run.name: finished.scores(run)["r2"].value for run in runs})


class FirstPrediction(Collector):
    fault: str | None = "collector"

    def collect(self, model, data, test_rows):
        if self.fault == "collector":
            raise ValueError("no good")
        if self.fault == "not_json":
            return test_rows
        return float(model.predict(data.take(test_rows[:1])).predicted[0])


class Broken(View):
    def apply(self, job):
        raise ValueError("no good")


class Collecting(ModelAnalysis):
    fault: str | None = None

    def runs(self, job, finished):
        assert self.fault != "runs"
        model = self.candidate(finished)
        model = replace(model) if self.fault == "copied_model" else model
        view = Broken() if self.fault == "view" else View()
        # The name is also that of a run of the job's, and None is not the collector's default.
        run = Run("cross_validation", [model], view, FirstPrediction(fault=self.fault))
        return [run, run] if self.fault == "same_name" else [run]

    def report(self, job, finished):
        assert self.fault != "report"
        [model] = finished[self.runs(job, finished)[0]]
        return Found(found={"first": model.collected()})


@pytest.fixture
def run(settings, tmp_path, monkeypatch):
    monkeypatch.setitem(ANALYSES, "rolling", OneAtATime)
    monkeypatch.setitem(ANALYSES, "collecting", Collecting)
    TABLE.to_parquet(path := tmp_path / "table.parquet")
    with in_process(**settings, allowed_uris=[str(tmp_path)]) as runner:

        def run(**analyses):
            run.steps, run.progress = [], []

            def after_step(step):
                run.steps.append(step)
                if isinstance(step, RunUnit):
                    job = get_job(runner.deployment, PROJECT, step.claim.job.id).parsed()
                    run.progress.append((job.progress.analysing, job.progress.eta_seconds))

            runner.after_step = after_step
            return runner.run(
                dataset={"uri": str(path), "target": "y"},
                models=[QUICK, RIDGE],
                cv={"method": "kfold", "n_splits": 4},
                metrics=["r2"],
                analyses=analyses,
            )

        yield run


def test_runs_follow_one_another_on_their_own_views(run):
    job = run(rolling={"rounds": 3})
    expected = [cross_val_score(Ridge(), X, np.roll(Y, n), cv=FOLDS).mean() for n in range(3)]
    assert list(job.analyses["rolling"]["found"].values()) == pytest.approx(expected)
    assert (job.progress.done, job.progress.total) == (8, 8)
    assert (run.progress[0][0], run.progress[-1]) == ([], (["rolling"], None))


def test_a_collector_is_handed_each_fitted_model_and_its_values_are_reused(run):
    fits = [(Ridge().fit(X.iloc[train], Y[train]), test) for train, test in FOLDS.split(X)]
    expected = [model.predict(X.iloc[test[:1]])[0] for model, test in fits]
    assert run(collecting={}).analyses["collecting"]["found"]["first"] == pytest.approx(expected)
    assert run(collecting={}).analyses["collecting"]["found"]["first"] == pytest.approx(expected)
    assert {each.claim.work.engine for each in run.steps if isinstance(each, RunUnit)} == {"reuse"}


@pytest.mark.filterwarnings("ignore:The analysis collecting")
@pytest.mark.parametrize(
    ("fault", "code"),
    [(fault, "fit_failed") for fault in ("collector", "not_json")]
    + [
        (each, "internal_error") for each in ("runs", "report", "view", "copied_model", "same_name")
    ],
)
def test_an_analysis_that_fails_leaves_the_rest_standing(run, fault, code):
    job = run(collecting={"fault": fault}, rolling={})
    assert (job.status, job.best.model) == ("succeeded", "Ridge")
    assert job.analyses["collecting"]["error"]["code"] == code
    assert len(job.analyses["rolling"]["found"]) == 2
    assert ("FirstPrediction" in job.analyses["collecting"]["error"]["detail"]) == (
        fault == "not_json"
    )
    assert job.request.analyses["rolling"] == {"rounds": 2}


@pytest.mark.parametrize(
    ("analyses", "pointer"),
    [
        ({"roling": {}}, "/analyses/roling"),
        ({"rolling": {"rounds": 0}}, "/analyses/rolling/rounds"),
        ({"rolling": {"model": "Rigde"}}, "/analyses/rolling/model"),
    ],
)
def test_unknown_names_and_bad_options_are_refused_at_submission(run, analyses, pointer):
    with pytest.raises(TenfoldError) as refusal:
        run(**analyses)
    assert refusal.value.problem.errors[0].pointer == pointer


def test_options_and_reports_are_typed_in_the_openapi_document():
    schemas = create_app().openapi()["components"]["schemas"]
    reports = schemas["Job"]["properties"]["analyses"]["properties"]
    assert reports.keys() == ANALYSES.keys()
    assert {"$ref": "#/components/schemas/ImportanceReport"} in reports["importance"]["anyOf"]
    options = schemas["JobRequest-Input"]["properties"]["analyses"]["anyOf"][0]["properties"]
    assert options["permutation_test"]["properties"]["permutations"]["default"] == 199


@pytest.mark.parametrize(
    ("model", "analysis", "code"),
    [
        (RIDGE, {"permutations": 100_000}, "job_too_large"),
        ({"name": "mine", "external": True}, {"model": "mine"}, "model_is_external"),
    ],
)
def test_too_much_work_and_external_models_are_refused(model, analysis, code):
    request = JobRequest(
        dataset={"id": "d", "target": "y"},
        models=[QUICK, model],
        cv={"method": "leave_one_out"},
        analyses={"permutation_test": analysis},
    )
    with pytest.raises(TenfoldError) as refusal:
        check_analyses(request, table_of(TABLE))
    assert refusal.value.problem.code == code
