"""The environments under test: matrix.yaml, building them, and asking what they hold."""
