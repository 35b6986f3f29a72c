"""Splits in which every side resembles the whole: by class, by a numeric target, or in groups."""
