"""The same fits as `Learner` makes, with less overhead. Tests hold them to it."""
