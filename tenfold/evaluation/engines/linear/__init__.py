"""Least squares and ridge regression from sufficient statistics."""
