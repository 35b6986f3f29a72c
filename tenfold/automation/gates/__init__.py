"""Conditions on a job's scores: checked when it is submitted, and judged as it ends."""
