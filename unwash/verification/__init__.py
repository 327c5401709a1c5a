"""Check a saved result against its table, with no search and no solver."""

from unwash.verification.verifier import verify

__all__ = ["verify"]
