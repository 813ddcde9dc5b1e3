"""The name that a copied noxfile.py of format 1 imports from here."""

from harness._base.errors import UsageError

__all__ = ["UsageError"]
