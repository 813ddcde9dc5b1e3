"""One run in several parts: shards, their merging, and Slurm."""
