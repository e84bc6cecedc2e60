"""The public datasets that can be used by name."""
