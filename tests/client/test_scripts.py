"""Every script in the harness gives scikit-learn's answer, and most run in the service."""

import re
import warnings

import pytest
from sklearn import model_selection

from harness.scripts import SCRIPTS, Size
from harness.scripts.comparing import assert_same, through_client
from tenfold_client import Client

TINY = Size(rows=120, trees=3, folds=2)
RUN_LOCALLY = {
    "coefficients_of_each_fold": "return_estimator",
    "lightgbm_with_an_eval_set": "early_stopping_round|eval_set",
    "recursive_elimination": "no estimator 'RFE'",
    "two_targets": "shape",
    "own_transformer": "Clipper",
    "own_subclass": "CautiousRidge",
    "feature_made_by_a_lambda": "lambda",
    "scorer_that_edits_x": "fitted model",
    "confusion_counts": "fitted model",
}


@pytest.fixture(scope="module")
def client(embedded):
    with Client(embedded.url, trust_env=False) as connected:
        yield connected


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(client, name):
    ours, reason = through_client(SCRIPTS[name](TINY), client)
    with warnings.catch_warnings(action="ignore"):
        assert_same(ours, SCRIPTS[name](TINY).run(model_selection))
    if name in RUN_LOCALLY:
        assert re.search(RUN_LOCALLY[name], reason)
    else:
        assert reason is None


def test_most_scripts_without_code_of_their_own_run_in_the_service():
    plain = {name for name, build in SCRIPTS.items() if not build.has_own_code}
    assert len(plain) >= 60
    assert len(plain - RUN_LOCALLY.keys()) >= 0.85 * len(plain)
