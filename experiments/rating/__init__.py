"""Asks models for ratings."""
