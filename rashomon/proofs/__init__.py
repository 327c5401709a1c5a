"""Certificates. `finding` and `cuts` look for good ones; the rest evaluates them, and needs no solver."""
