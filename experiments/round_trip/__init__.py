"""Asks models to translate words and back, and to rate them at each step."""
