"""From a table's columns to what an estimator is fitted on, learning from training rows alone."""
