"""Copies replies between caches, and checks that a cache is sound."""
