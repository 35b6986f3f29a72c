"""Showing a job's progress and results."""
