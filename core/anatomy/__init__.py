"""Subjects, their visits and their structures, with names and sides."""
