"""CatBoost starts no thread, in a process where nothing has started its pool yet."""

import subprocess
import sys

SCRIPT = """
import numpy as np, psutil
from tests.evaluation.learners.support import MIXED, RAW, TWO, fitted
from harness.tables import data_of

rows = np.arange(24_000)
data = data_of(MIXED.iloc[rows % 240], TWO[rows % 240], "classification")
fitted({"estimator": "DummyClassifier"}, data).predict(data)
before = psutil.Process().num_threads()
model = {"estimator": "CatBoostClassifier", "params": {"iterations": 20}, "early_stopping": {}}
fitted(model | RAW, data, rows).predict(data)
print(psutil.Process().num_threads() - before)
"""


def test_fitting_and_predicting_start_no_thread():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert (ran.stdout, ran.stderr) == ("0\n", "")
