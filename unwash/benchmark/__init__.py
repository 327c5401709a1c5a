"""Benchmark strategies: find them, run each apart, have the referee score them, and keep the results."""
