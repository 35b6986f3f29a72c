"""Tables drawn from known populations, on which intervals and comparisons can be checked."""
