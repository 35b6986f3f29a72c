"""The life of a job: submit, commit, end, read, export and sweep."""
