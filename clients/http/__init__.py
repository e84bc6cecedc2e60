"""Sends requests over HTTP, and works out what a failed response means."""
