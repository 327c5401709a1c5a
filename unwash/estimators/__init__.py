"""The attack and the truthful explainer as scikit-learn estimators."""
