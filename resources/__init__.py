"""The sample, label names, the icon and the report's template."""
