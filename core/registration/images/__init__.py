"""Two scans of one head, laid on each other finer than a voxel."""
