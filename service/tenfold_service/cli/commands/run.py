"""`tenfold run`: its options, and the request that they make."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from tenfold_service.cli.exits import WRONG_USAGE, exit_with
from tenfold_service.cli.outcome import AsJson, By, Predictions, Quiet, Report, Reporter, SaveModel

app = typer.Typer()


def _option(metavar: str, help: str, *spellings: str, **settings: Any) -> Any:
    return typer.Option(*spellings, metavar=metavar, help=help, show_default=False, **settings)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Text = str | None
Texts = list[str] | None


@app.command(no_args_is_help=True)
def run(
    data: Annotated[Text, typer.Argument(metavar="DATA", help="A file, folder or URL.")] = None,
    target: Annotated[Text, _option("COLUMN", "What to predict.", "--target", "-t")] = None,
    job: Annotated[Path | None, _option("FILE", "A whole request, as JSON or YAML.")] = None,
    model: Annotated[Texts, _option("NAME", "A scikit-learn class. *", "--model", "-m")] = None,
    param: Annotated[Texts, _option("[MODEL.]NAME=VALUE", "A model's parameter. *")] = None,
    grid: Annotated[Texts, _option("[MODEL.]NAME=A,B", "A result for each value. *")] = None,
    preprocess: Annotated[Text, _option("auto|none", "For each --model.")] = None,
    threshold: Annotated[Text, _option("P|tune", "Predict the positive label from P up.")] = None,
    task: Annotated[Text, _option("TASK", "classification or regression.")] = None,
    metric: Annotated[Texts, _option("NAME[:A=1,B=2]", "The first ranks the models. *")] = None,
    cv: Annotated[Text, _option("METHOD", "Such as kfold, holdout or leave_one_out.")] = None,
    folds: Annotated[int | None, _option("N", "How many splits.")] = None,
    repeats: Annotated[int | None, _option("N", "How often to repeat k-fold.")] = None,
    seed: Annotated[int | None, _option("N", "Seeds the splits and the models.")] = None,
    cv_option: Annotated[Texts, _option("NAME=VALUE", "Such as test_size=0.3 or p=2. *")] = None,
    features: Annotated[Texts, _option("COLUMN", "Predict from these alone. *")] = None,
    exclude: Annotated[Texts, _option("COLUMN", "Do not predict from these. *")] = None,
    group: Annotated[Text, _option("COLUMN", "Keep each group on one side of a split.")] = None,
    time: Annotated[Text, _option("COLUMN", "Train on the past, test on what follows.")] = None,
    series: Annotated[Text, _option("COLUMN", "With --time: tells the series apart.")] = None,
    weight: Annotated[Text, _option("COLUMN", "Weights, for fitting and scoring.")] = None,
    positive_label: Annotated[Text, _option("CLASS", "The class that f1 is about.")] = None,
    read: Annotated[Texts, _option("NAME=VALUE", "Such as decimal=, or sheet=2024. *")] = None,
    importance: Annotated[bool, _flag("--importance", "Which columns the model needs.")] = False,
    curve: Annotated[bool, _flag("--learning-curve", "Whether more rows would help.")] = False,
    test: Annotated[bool, _flag("--permutation-test", "Whether the score is chance.")] = False,
    final: Annotated[bool, _flag("--final-model", "Refit the best model on all rows.")] = False,
    analysis_option: Annotated[
        Texts, _option("NAME=VALUE", "Such as importance.repeats=10. *")
    ] = None,
    min_: Annotated[Texts, _option("METRIC=VALUE", "Exit 3 below this score. *", "--min")] = None,
    max_: Annotated[Texts, _option("METRIC=VALUE", "Exit 3 above this score. *", "--max")] = None,
    label: Annotated[Texts, _option("KEY=VALUE", "To find the job by, on a service. *")] = None,
    timeout: Annotated[float | None, _option("SECONDS", "Fail a job that runs longer.")] = None,
    url: Annotated[
        Text, _option("URL", "Run on this service.", "--url", envvar="TENFOLD_URL")
    ] = None,
    pool: Annotated[Text, _option("NAME", "With --url: the workers to run on.")] = None,
    detach: Annotated[bool, _flag("--detach", "With --url: do not wait.")] = False,
    workers: Annotated[int | None, _option("N", "Without --url: folds at once.", min=1)] = None,
    by: By = None,
    predictions: Predictions = None,
    save_model: SaveModel = None,
    report: Report = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Cross-validate models on a table. Needs no server.

    Options marked * can be repeated. Options win over the --job file.

    Exit status: 0 succeeded, 1 failed, 2 wrong usage or request, 3 a gate did not pass.
    """
    from tenfold_service.cli import requests, running
    from tenfold_service.cli.job_files import read_job_file
    from tenfold_service.cli.requests import names, override

    request = read_job_file(job) if job else {}
    dataset = requests.section(request, "dataset")
    requests.set_source(dataset, data, job)
    override(dataset, None, {"target": target, "positive_label": positive_label})
    override(dataset, None, {"group": group, "time": time, "series": series, "weight": weight})
    override(dataset, None, {"features": names(features), "exclude": names(exclude)})
    override(dataset, "read", requests.read_options(read))
    if "target" not in dataset:
        exit_with("Give --target: the column to predict.", WRONG_USAGE)

    if model:
        shared = {"preprocess": preprocess} if preprocess else {}
        request["models"] = [{"estimator": name, **shared} for name in names(model) or ()]
    elif preprocess:
        exit_with("--preprocess has no effect without --model.", WRONG_USAGE)
    requests.set_parameters(request, "params", "--param", requests.values(param, "--param"))
    requests.set_parameters(request, "grid", "--grid", requests.grid_values(grid))
    requests.set_threshold(request, threshold)

    override(request, "cv", {"method": cv, "n_splits": folds, "repeats": repeats, "seed": seed})
    override(request, "cv", requests.values(cv_option, "--cv-option"))
    override(request, "labels", dict(requests.pairs(label, "--label")))
    override(request, None, {"task": task, "metrics": requests.metrics(metric)})
    override(request, None, {"pool": pool, "timeout_seconds": timeout})
    asked = {"importance": importance, "learning_curve": curve, "permutation_test": test}
    requests.add_analyses(request, {**asked, "final_model": final or save_model}, analysis_option)
    requests.add_bounds(request, "min", min_)
    requests.add_bounds(request, "max", max_)

    output = Reporter(as_json, quiet, predictions, save_model, report, by)
    for option, path in output.files.items():
        for what, read_from in (("data", dataset.get("uri")), ("job file", job)):
            if read_from and os.path.realpath(path) == os.path.realpath(str(read_from)):
                exit_with(f"{option} would overwrite the {what}. Give another file.", WRONG_USAGE)
    if url:
        if workers:
            exit_with("--workers has no effect with --url: the service has its own.", WRONG_USAGE)
        running.on_service(request, url, detach, output)
    elif detach:
        exit_with(
            "--detach needs --url: without a service, the job ends with this command.", WRONG_USAGE
        )
    else:
        running.on_private_service(request, workers, output)
