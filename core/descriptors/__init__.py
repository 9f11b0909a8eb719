"""Intrinsic descriptors: the Laplace-Beltrami spectrum and the heat signatures built on it."""
