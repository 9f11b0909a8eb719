"""Triangle surfaces, points on them and transforms between frames."""
