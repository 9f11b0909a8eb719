"""The jobs: a match, its change, and a study, each with the checks of its quality."""
