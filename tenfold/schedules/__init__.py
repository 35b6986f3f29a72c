"""Jobs that run again and again."""
