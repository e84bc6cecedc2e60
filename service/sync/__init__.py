"""Exchanges replies with the cache of a lab's service."""
