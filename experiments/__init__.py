"""One file per kind of experiment: what to ask, and how to read the answers."""
