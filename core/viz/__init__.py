"""Colours, cameras, slices and figures, for the window and for print alike."""
