"""Gaussian naive Bayes from sufficient statistics."""
