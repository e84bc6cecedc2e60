"""Tests whether a model may stand in for human raters."""
