"""Many subjects matched to one template: shape models, tests between groups, and clusters."""
