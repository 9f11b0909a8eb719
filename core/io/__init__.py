"""Files in and out: one reader for each format behind one registry, the writers, and the atomic save."""
