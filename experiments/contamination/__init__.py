"""Asks the questions that show whether a model has memorised a dataset."""
