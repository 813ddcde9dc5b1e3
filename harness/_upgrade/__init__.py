"""The answer to `repro upgrade`: what changes from one environment to another."""
