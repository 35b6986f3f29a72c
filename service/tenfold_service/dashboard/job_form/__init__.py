"""The form for a new job, built from the request's schema and the catalog."""
