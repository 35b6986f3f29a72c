"""An operator's own metric. It is apart from the estimators, so that callers need no Tenfold."""

from functools import partial

from sklearn.metrics import mean_pinball_loss

from tenfold.evaluation.metrics.custom import custom_metric

PINBALL_90 = custom_metric(
    partial(mean_pinball_loss, alpha=0.9),
    task="regression",
    description="Pinball loss of the 90th percentile: predicting too little costs nine times more.",
    greater_is_better=False,
    low=0.0,
)
