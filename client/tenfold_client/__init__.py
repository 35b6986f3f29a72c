"""A client for Tenfold."""
