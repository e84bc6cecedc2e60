"""A sweep on Slurm, in rounds: an array of tasks that buy, then a job that merges and decides what comes next."""
