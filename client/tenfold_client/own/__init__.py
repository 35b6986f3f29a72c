"""Estimators that cannot be sent: fitted here, on a job's folds, as its external models."""
