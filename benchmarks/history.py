"""A year of hourly jobs through /v1/scores, and a million posted predictions."""

from datetime import timedelta
from functools import partial

from sqlalchemy import insert, select

from benchmarks.measuring import duration, interleaved, print_header, print_row, set_ups, timed
from benchmarks.workloads import numbers
from harness.jobs import churn_table
from harness.servers import wait_for
from harness.tables import frame_of
from tenfold.automation.history import record_scores
from tenfold.db.tables import jobs, labels
from tenfold.spec.job import Outcome

HOURS = 365 * 24
SERIES = {"label": "project:churn", "metric": "roc_auc", "model": "LogisticRegression"}


def store_a_year(service):
    """Copies of one real job, with its two models and three metrics, an hour apart."""
    job = service.evaluate(churn_table(), "churned", labels={"project": "churn"})
    outcome = Outcome.model_validate(job)
    with service.database.writing() as connection:
        row = connection.execute(select(jobs).filter_by(id=job["id"])).one()._asdict()
        del row["seq"]
        for hour in range(HOURS - 1, 0, -1):
            copy = {"id": f"copy{hour}", "finished_at": row["finished_at"] - timedelta(hours=hour)}
            added = connection.execute(insert(jobs).returning(jobs), row | copy).one()
            connection.execute(
                insert(labels), {"job": added.seq, "key": "project", "value": "churn"}
            )
            record_scores(connection, added, outcome)
    if not service.is_embedded:
        service.sql("ANALYZE")


def reading_times(service):
    store_a_year(service)
    assert len(service.items("/v1/scores", **SERIES)) == HOURS
    get = partial(service.http.get, "/v1/scores")
    calls = {
        "A year of one score, CSV": partial(get, params=SERIES | {"format": "csv"}),
        "A year of one score, all 9 JSON pages": partial(service.items, "/v1/scores", **SERIES),
        "A year of all 6 scores, CSV": partial(get, params={"format": "csv"}),
    }
    return interleaved(calls, 5)


def posting_time(service):
    table = frame_of(*numbers(1_000_000, 2)())
    job_id = service.submit(service.request(table, models=[{"name": "mine", "external": True}]))
    wait_for(lambda: service.job(job_id)["waiting_for"])
    tests = service.table({"id": job_id}, "splits").query("role == 'test'")
    body = tests.assign(predicted=table["x0"].to_numpy()[tests["row"]]).to_parquet(index=False)

    def post():
        service.http.post(f"/v1/jobs/{job_id}/predictions", content=body).raise_for_status()
        service.wait(job_id)

    return {"1,000,000 posted predictions, to their scores": timed(post)[0]}


def main():
    with set_ups() as services:
        figures = [reading_times(each) | posting_time(each) for each in services.values()]
    print_header("Call", *services)
    for name in figures[0]:
        print_row(name, *(duration(each[name]) for each in figures))


if __name__ == "__main__":
    main()
