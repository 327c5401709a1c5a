"""The kinds of explainer."""
