"""Backing a deployment up, and restoring it."""
