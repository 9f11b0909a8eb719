"""The whole run, from shapes to a finished match, and what can be asked of that match."""
