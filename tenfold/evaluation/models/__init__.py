"""Estimators from JSON: what is on offer, how it is checked, built, fitted and asked."""
