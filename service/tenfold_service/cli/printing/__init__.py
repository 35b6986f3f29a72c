"""Jobs, printed for people."""
