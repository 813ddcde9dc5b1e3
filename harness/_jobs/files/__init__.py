"""Reading the numbers in the files that a job wrote, with no torch. Nothing in them is run."""
