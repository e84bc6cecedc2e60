"""Reads the answer in a model's reply: a rating, a list of them, or a translation."""
