"""Asks for the ratings by which a model is tested as a stand-in for human raters."""
