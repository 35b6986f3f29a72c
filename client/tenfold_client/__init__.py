"""A client for Tenfold, the cross-validation service."""

from tenfold_client.client import Client
from tenfold_client.errors import (
    AnalysisFailed,
    CannotSend,
    Conflict,
    GateNotPassed,
    InvalidRequest,
    JobCancelled,
    JobError,
    JobFailed,
    NotFound,
    ServiceError,
    TenfoldError,
    Unauthorized,
    Unavailable,
    WaitTimeout,
)
from tenfold_client.job import Job
from tenfold_client.model.loading import load_model
from tenfold_client.scikit.notices import FindingWarning, RanLocallyWarning
from tenfold_client.scikit.validation import cross_val_predict, cross_val_score, cross_validate

__all__ = [
    "AnalysisFailed",
    "CannotSend",
    "Client",
    "Conflict",
    "FindingWarning",
    "GateNotPassed",
    "InvalidRequest",
    "Job",
    "JobCancelled",
    "JobError",
    "JobFailed",
    "NotFound",
    "RanLocallyWarning",
    "ServiceError",
    "TenfoldError",
    "Unauthorized",
    "Unavailable",
    "WaitTimeout",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "load_model",
]
