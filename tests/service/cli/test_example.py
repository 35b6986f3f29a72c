"""The worked example, from the raw file to a model in use, by the client and by the command."""

import shlex

import numpy as np
import pandas as pd
import pytest

from harness.manuals import blocks
from tenfold_client import load_model

PAGE = "docs/example.md"


def test_the_client_and_the_command_ship_one_cost_tuned_model(
    tenfold, embedded, folder, monkeypatch
):
    monkeypatch.setenv("TENFOLD_URL", embedded.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(compile("\n".join(blocks(PAGE, "python")), PAGE, "exec"), names := {})
    job, model, table = names["job"], names["model"], pd.read_csv("credit.csv")
    names["client"].close()

    # With calibrated probabilities, the best threshold is fp / (fp + fn).
    assert model.threshold == pytest.approx(1 / 6, abs=0.06)
    assert job.score(model="tuned") < 0.75 * job.score(model="at one half")
    risk = model.predict_proba(table)[:, list(model.classes_).index("bad")]
    assert (
        model.predict(table).tolist() == np.where(risk >= model.threshold, "bad", "good").tolist()
    )
    assert "By Home" in (folder / "credit.html").read_text()

    for name in ("credit.skops", "credit.html"):
        (folder / name).unlink()
    (command,) = blocks(PAGE, "sh")
    printed = tenfold(*shlex.split(command.replace("\\\n", ""))[1:]).stdout
    assert f"{model.threshold:.4g}" in printed
    assert load_model("credit.skops").predict(table).tolist() == model.predict(table).tolist()
    assert f"{model.threshold:.4f}" in (folder / "credit.html").read_text()
