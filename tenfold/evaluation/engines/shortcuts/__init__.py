"""What the engines that do without a fit on each fold have in common."""
