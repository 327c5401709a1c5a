"""Bounds on single logistic models, by branch and bound over their coefficients."""
