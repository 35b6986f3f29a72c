"""Turning a caller's arguments, estimators and data into a request."""
