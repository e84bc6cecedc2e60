"""The HTTP service: a shared cache, and sweeps that run on the server's own models."""
