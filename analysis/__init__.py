"""Polars frames in; metrics, figures and the report out."""
