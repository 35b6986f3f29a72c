"""Fitting one model on training rows, and asking it for predictions."""
