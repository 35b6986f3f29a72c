"""From held-out predictions to scores, intervals, baselines and comparisons."""
