"""From surfaces to counterparts: the pose, the Gaussian-process warp and the doubt of each match."""
