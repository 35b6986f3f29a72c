"""Timings and studies, each run by a make target."""
