"""The 3D views, slices and plots."""
