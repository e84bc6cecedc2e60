"""Reads a user's own file, in whatever layout it was saved."""
