"""Linear models, resampling, shape spaces and their mixtures. They know no files and no anatomy."""
