"""The command line, start-up, the main window and its background jobs."""
