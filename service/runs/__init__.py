"""Plans a sweep, runs it, and writes its results."""
