"""Estimates, intervals and tests that every experiment can use."""
