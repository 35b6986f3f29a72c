"""Finding the table in a text file or a sheet: titles, header, units, totals and notes."""
