"""The shapes that folds are held in. Their fields are a stored format: see `packing`."""
