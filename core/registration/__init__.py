"""From surfaces to correspondences: pose, Gaussian-process warp, ARAP, template and uncertainty."""
