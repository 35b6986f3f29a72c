"""Matplotlib figures as SVG. Import these modules late: Matplotlib would slow every start."""
