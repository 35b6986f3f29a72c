"""What a job finds out. Each analysis asks for runs, and reports on them."""
