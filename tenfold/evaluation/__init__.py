"""Arrays in, numbers out: splitters, models, engines, metrics and findings."""
