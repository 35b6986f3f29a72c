"""The Celery worker and the fit processes that it supervises."""
