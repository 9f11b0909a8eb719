"""Views of core's objects. They show and forward, and compute nothing."""
