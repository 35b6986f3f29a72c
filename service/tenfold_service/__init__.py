"""The HTTP API, the dashboard and the `tenfold` command."""
