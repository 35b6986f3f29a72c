"""Models that run elsewhere, whose held-out predictions a caller posts."""
