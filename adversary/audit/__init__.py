"""Verdicts on a threshold and comparisons of detectors, with the searches that gather the evidence for them."""
