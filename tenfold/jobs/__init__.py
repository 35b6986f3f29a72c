"""The life of a job, and the only code that writes SQL."""
