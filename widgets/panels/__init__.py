"""The forms and tables beside the views."""
