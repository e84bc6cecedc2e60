"""The SQLite store of questions and replies."""
