"""Linear models, from passes over the table that serve many folds and penalties at once."""
