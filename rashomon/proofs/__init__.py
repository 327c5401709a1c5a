"""Certificates of bounds. `relaxation` and `cuts` find good ones. The other modules evaluate them, with no solver."""
