"""From files to shapes and tables."""
