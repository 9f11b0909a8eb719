"""The windows, their documents and their background jobs."""
