from harness.forms import Form, run_as_filled
from harness.jobs import QUICK, noisy_table


def test_a_dataset_is_listed_with_how_it_was_read_until_it_is_deleted(embedded):
    query = {"filename": "<b>.csv", "skip_lines": 2, "totals_row": "drop"}
    file = noisy_table().to_csv(index=False)
    dataset = embedded.http.post("/uploads", params=query, content=file).json()["id"]
    job = embedded.run({"dataset": {"id": dataset, "target": "y"}, "models": [QUICK]})["id"]
    listed = embedded.http.get("/datasets").text
    assert f'href="/new/{dataset}"' in listed
    assert "<strong>&lt;b&gt;.csv</strong>" in listed
    for page in (listed, embedded.http.get(f"/jobs/{job}/setup").text):
        assert "skip_lines=[2]" in page
        assert "totals_row=&#34;drop&#34;" in page

    for _ in range(2):  # As from two tabs.
        assert embedded.http.post(f"/datasets/{dataset}/delete").status_code == 303
    assert dataset not in embedded.http.get("/datasets").text
    assert "upload has been deleted" in embedded.http.get(f"/jobs/{job}/setup").text
    assert embedded.http.get(f"/jobs/{job}/again").headers["Location"] == f"/new?like={job}"


def test_an_example_opens_with_its_target_chosen(embedded):
    assert 'formaction="/examples/iris"' in embedded.http.get("/new").text
    form = embedded.http.post("/examples/iris", follow_redirects=True)
    assert Form(form.text).filled == {"/dataset/target": "species"}


def test_a_source_that_the_service_reads_stays_the_source_of_a_job_run_again(embedded):
    dataset = {"uri": "example://diabetes", "target": "progression", "read": {"missing": ["?"]}}
    job = embedded.run({"dataset": dataset, "models": [QUICK]})
    assert run_as_filled(embedded, f"/jobs/{job['id']}/again")["request"] == job["request"]
