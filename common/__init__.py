"""The types and small helpers that every folder may use."""
