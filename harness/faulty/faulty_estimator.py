"""A plugin for tests: least squares that takes its time, notes each fit, and can misbehave."""

import ctypes
import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Faulty(RegressorMixin, BaseEstimator):
    def __init__(self, seconds=0.0, fault=None, tag=""):
        self.seconds = seconds
        self.fault = fault
        self.tag = tag

    def fit(self, X, y):
        with Path(os.environ["FAULTY_LOG"]).open("a") as log:
            log.write(f"{self.tag} {y.sum():.6f} {os.getpid()}\n")
        hoard = []
        if self.fault == "segfault" or self.fault == f"segfault on {len(y)} rows":
            ctypes.string_at(0)
        elif self.fault == "hang":
            ctypes.PyDLL(None).sleep(3600)  # Keeps the interpreter's lock, as some native fits do.
        elif self.fault == "killed":  # As by the kernel, when a container's memory runs out.
            os.kill(os.getpid(), signal.SIGKILL)
        elif self.fault == "raise":
            raise ValueError("no good \udc80")
        elif self.fault == "memory_error":
            raise MemoryError
        while self.fault == "hoard" and len(hoard) < 200:
            hoard.append(np.ones(1_000_000))
            time.sleep(0.002)
        time.sleep(self.seconds)
        self.coef_ = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ self.coef_
