"""Support vector machines, from kernel values that are computed a matrix at a time."""
