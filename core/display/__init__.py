"""What a match looks like, worked out without a window: colours, borders, cameras, slices and figures."""
