"""Column types: one set of rules for numbers, dates, booleans and labels in every format."""
