"""Nearest neighbours, from one search for every k."""
