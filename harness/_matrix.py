"""The names that a copied noxfile.py of format 1 imports from here."""

from harness._environments.matrix import DEFAULT_GROUP, MATRIX_FILE, load_matrix

__all__ = ["DEFAULT_GROUP", "MATRIX_FILE", "load_matrix"]
