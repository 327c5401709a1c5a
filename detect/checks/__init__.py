"""The five checks of a vendor's explainer, and the verdict that they give together. Each is a function of arrays."""
