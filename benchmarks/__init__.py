"""Measurements and the paper's experiments. They are not installed."""
