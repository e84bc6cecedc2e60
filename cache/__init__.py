"""The cache: one SQLite file that keeps every question and reply."""
