"""Repro files: finding them, and reading what they say."""
