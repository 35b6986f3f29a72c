"""Calls to a caller's URL when a job ends, signed as Standard Webhooks specifies."""
