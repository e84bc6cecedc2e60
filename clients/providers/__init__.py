"""One file for each provider that is reached over HTTP, and the wire formats and batch APIs that they use."""
