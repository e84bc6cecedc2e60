"""Measures whether meaning survives translation and back."""
