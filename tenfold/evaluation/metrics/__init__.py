"""The metrics on offer, each computed for many folds at once."""
