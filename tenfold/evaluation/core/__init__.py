"""What every part of an evaluation passes around: data, folds, candidates and predictions."""
