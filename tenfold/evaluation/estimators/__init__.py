"""Estimators from JSON: what is on offer, and how each is built."""
