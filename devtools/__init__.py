"""Measurements and generators behind the nox sessions. They are not installed."""
