"""From a file to a typed table: a format gives `Cells`, and one set of rules types them."""
