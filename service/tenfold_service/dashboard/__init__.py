"""Pages for people, rendered on the server from what `tenfold.jobs` reports."""
