"""Logistic regression: many folds and values of C in each pass over the rows."""
