"""What is usual: the mean shapes and the curves of volume that come with Homolog."""
