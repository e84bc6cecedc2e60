"""Writes the findings as an HTML report, LaTeX and CSV."""
