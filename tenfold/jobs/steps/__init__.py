"""What a fit process does for each kind of unit. It uses the store, never the database."""
