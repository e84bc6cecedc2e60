"""Models that run on this machine, in this process or in a server that lexiprobe starts."""
