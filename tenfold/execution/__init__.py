"""What a fit process runs. It uses the store, never the database."""
