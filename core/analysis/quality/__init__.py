"""Checks as records, and the verdict that follows from them."""
