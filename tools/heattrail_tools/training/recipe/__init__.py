"""Rebuilds the built-in weights: `python -m heattrail_tools.training.recipe DATA WORK`."""
