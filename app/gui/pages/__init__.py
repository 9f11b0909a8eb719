"""Each page joins a model of core.view to its widgets, and says what the window's actions do there."""
