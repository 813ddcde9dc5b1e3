"""Reading the numbers in the files that a job wrote, with no torch and without running any of it."""
