"""What the surroundings of a structure say of it: its side, whose head it is in, and whose scan lies under it."""
