"""The mixture models that share out points of several views among regions, and their samplers."""
