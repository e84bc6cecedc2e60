"""Turns requests into replies: from the cache where it can, from the models where it must."""
