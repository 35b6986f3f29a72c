"""A file for each page, or for a page and its actions."""
