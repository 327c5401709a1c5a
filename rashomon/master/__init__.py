"""The master program, its prices, and the conic solvers."""
