"""Ways to get the predictions that a refit on each training fold would give."""
