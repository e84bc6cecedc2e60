"""Measures how well a model's ratings agree with people's."""
