"""Logistic explainers."""
