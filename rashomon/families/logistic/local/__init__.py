"""The search for one deterministic logistic model."""
