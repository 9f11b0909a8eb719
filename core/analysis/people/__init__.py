"""Whole shapes as marks in a space of people."""
