"""The store, and a job's files in it."""
