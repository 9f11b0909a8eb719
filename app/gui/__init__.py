"""The window, its pages and their background tasks."""
