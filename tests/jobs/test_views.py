"""No user's text can break the SQL views, which every project shares."""

import json
import random
from pathlib import Path
from zipfile import ZipFile

import psycopg
from sqlalchemy import text

from harness.in_process import in_process
from harness.jobs import churn_table
from harness.stored import upload

VIEWS = ("report_jobs", "report_scores", "report_folds")
PIECES = ["\0", "\ud83d", "\ude00", "\U0001f600", "\\", "u0000", "ud83d", '"', "é", "%", ":x"]


def test_the_views_read_any_text(tmp_path, postgres_url):
    with in_process(home=tmp_path, database_url=postgres_url) as runner:
        table = churn_table().replace({"yes": "y\0es", "no": "n\0o"})
        job = runner.run(
            dataset={"id": upload(runner.deployment, 100, table), "target": "churned"},
            models=[{"estimator": "GaussianNB"}],
            metrics=["f1", {"metric": "cost", "fp": 1, "fn": 10, "name": "loss"}],
            cv={"method": "kfold"},
        )
        assert (job.status, job.request.dataset.positive_label) == ("succeeded", "y\0es")
        chance = random.Random(0)
        with runner.deployment.changing() as connection:
            for _ in range(60):
                written = "".join(chance.choices(PIECES, k=5))
                labels = {"note": written}
                request = job.request.to_json() | {"labels": labels}
                stored = {"request": request, "error": {"code": "x", "detail": written}}
                stored = {name: json.dumps(each) for name, each in stored.items()}
                connection.execute(text("UPDATE jobs SET request=:request, error=:error"), stored)
                connection.execute(text("UPDATE history SET labels=:x"), {"x": json.dumps(labels)})
                [reported], scores, folds = (
                    connection.execute(text(f"SELECT * FROM {view}")).all() for view in VIEWS
                )
                paired = written.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                expected = {"note": paired.replace("\0", "\ufffd")}
                assert reported.labels == scores[0].labels == expected
                assert reported.error_code == "x"
                assert sorted(fold.metric for fold in folds) == ["f1"] * 5 + ["loss"] * 5


def test_a_release_that_stored_a_nul_upgrades(tmp_path, postgres_url):
    with ZipFile(Path(__file__).parents[1] / "upgrade/0.1.0-postgres.zip") as record:
        statements = record.read("database.sql").decode()
    assert '"rare"' in statements
    with psycopg.connect(postgres_url) as database:
        database.execute(statements.replace('"rare"', r'"ra\u0000re"'))
    with (
        in_process(home=tmp_path, database_url=postgres_url) as runner,
        runner.deployment.database.reading() as connection,
    ):
        assert "ra\ufffdre" in connection.scalars(text("SELECT positive_label FROM history")).all()
        assert all(connection.execute(text(f"SELECT * FROM {view}")).all() for view in VIEWS)
