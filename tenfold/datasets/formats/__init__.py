"""File formats. Each reads a file into `Cells`; `registry` picks one by content."""
