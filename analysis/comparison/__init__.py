"""Compares two runs, or two experiments, on the items that both rated."""
