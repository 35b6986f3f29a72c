"""What callers send and receive: the one definition of each."""
