"""How often the intervals cover a known true score, and comparisons cry wolf."""
