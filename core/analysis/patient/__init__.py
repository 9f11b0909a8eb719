"""One patient, the whole brain: what has changed, how the sides differ, and what is unusual."""
