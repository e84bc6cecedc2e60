"""One file for each provider's API: how a request is written, and how its reply is read."""
