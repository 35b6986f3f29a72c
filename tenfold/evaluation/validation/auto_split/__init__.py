"""`cv.method: "auto"`: choosing folds that do not flatter the score."""
