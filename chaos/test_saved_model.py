"""Every kind of saved model predicts from a file as pandas reads it, without Tenfold."""

import json
import subprocess
import sys

import numpy as np

from harness.in_process import PROJECT, in_process
from harness.loans import loans
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tenfold.jobs.exports import open_job
from tenfold.jobs.final_model import model_file

PREDICT = """
import json, pathlib, sys
for name in "tenfold tenfold_service tenfold_workers pydantic sqlalchemy".split():
    sys.modules[name] = None
import pandas
from tenfold_client.model.loading import load_model
table, answers = pandas.read_csv("new.csv"), {}
for path in pathlib.Path().glob("*.skops"):
    model = load_model(path)
    proba = model.predict_proba(table).tolist() if hasattr(model, "predict_proba") else None
    answers[path.stem] = model.predict(table).tolist(), proba
    assert model.predict(table[5:6]).shape == (1,)
json.dump(answers, open("answers.json", "w"))
"""
FEW = {"n_estimators": 10}
NATIVE = {"preprocess": "none", "exclude": ["note"]}
STEPS = [
    {"transformer": "SimpleImputer", "columns": ["income", "owner", "opened"]},
    {"transformer": "StandardScaler", "columns": ["opened", "age", "income"]},
    {"transformer": "TfidfVectorizer", "columns": ["note"]},
    {"transformer": "TargetEncoder", "columns": ["branch"]},
    {
        "transformer": "OneHotEncoder",
        "params": {"handle_unknown": "ignore"},
        "columns": ["region", "country"],
    },
]
PICKS = {
    "estimator": "ColumnTransformer",
    "params": {"transformers": [["a", {"estimator": "StandardScaler"}, ["age"]]]},
}
MODELS = {
    "status": [
        {"estimator": "LogisticRegression", "threshold": 0.3},
        {"estimator": "SVC"},
        {"estimator": "RandomForestClassifier", "params": FEW},
        {"estimator": "LGBMClassifier", "params": FEW | {"scale_pos_weight": 3}},
        # Of its categories, none has a new level.
        {
            "estimator": "XGBClassifier",
            "params": FEW | {"scale_pos_weight": 3, "enable_categorical": True},
            "preprocess": "none",
            "exclude": ["note", "country", "branch"],
        },
        {"estimator": "LGBMClassifier", "params": FEW, **NATIVE},
        {"estimator": "HistGradientBoostingClassifier", "params": {"max_iter": 9}, **NATIVE},
        {"estimator": "LogisticRegression", "preprocess": STEPS, "exclude": ["loan_id"]},
        {"estimator": "GaussianNB", "preprocess": STEPS},
    ],
    "region": [{"estimator": "XGBClassifier", "params": FEW}],
    "owner": [{"estimator": "LogisticRegression"}],
    "income": [
        {"estimator": "Ridge"},
        {"estimator": "XGBRegressor", "params": FEW},
        {"estimator": "Ridge", "preprocess": "none", "features": ["age", "loan_id"]},
        {"estimator": "Pipeline", "params": {"steps": [PICKS, {"estimator": "Ridge"}]}, **NATIVE},
    ],
}


def test_it_predicts_new_rows_as_the_service_would(tmp_path):
    old, new = loans(), loans(60, seed=1)
    new = new.assign(loan_id=new["loan_id"] + 240).replace({"ZA": "KE", "0007": "0999"})
    old.to_csv(tmp_path / "old.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    both = old.to_csv(index=False) + new.to_csv(index=False, header=False)
    (tmp_path / "both.csv").write_text(both)
    expected = {}
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:

        def run(file, target, model, **more):
            dataset = {"uri": str(tmp_path / file), "target": target, "weight": "amount"}
            job = runner.run(dataset=dataset, models=[model], cv={"method": "holdout"}, **more)
            assert job.status == "succeeded", job.error
            return job, open_job(runner.deployment, PROJECT, job.id)

        for target, models in MODELS.items():
            whole = run("both.csv", target, models[0])[1].data
            rows = np.flatnonzero(whole.rows >= len(old))
            for at, model in enumerate(models):
                job, opened = run("old.csv", target, model, analyses={"final_model": {}})
                assert job.analyses["final_model"].get("extra_types") == [], job.analyses
                with model_file(runner.deployment, PROJECT, job.id) as path:
                    (tmp_path / f"{target}-{at}.skops").write_bytes(path.read_bytes())
                learner = Learner(opened.candidates[0].spec, whole, opened.request.seed)
                fitted = learner.fit(TrainSet.of(whole, np.arange(rows[0])))
                expected[f"{target}-{at}"] = whole, rows, fitted.predict(whole, rows)

    subprocess.run([sys.executable, "-c", PREDICT], cwd=tmp_path, check=True)
    answers = json.loads((tmp_path / "answers.json").read_text())
    assert answers.keys() == expected.keys()
    for name, (data, rows, outputs) in expected.items():
        (predicted, proba), at = answers[name], data.rows[rows] - len(old)
        if data.classes:
            assert [predicted[i] for i in at] == [data.classes[i] for i in outputs.predicted], name
        else:
            np.testing.assert_allclose(np.array(predicted)[at], outputs.predicted, err_msg=name)
        if outputs.proba is not None:
            np.testing.assert_allclose(np.array(proba)[at], outputs.proba, atol=1e-9, err_msg=name)
