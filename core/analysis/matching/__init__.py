"""Shapes or tables matched: registration, clustering and change put together."""
