"""The functions that unwash offers."""
