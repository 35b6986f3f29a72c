"""Checking a request, and filling in its defaults."""
