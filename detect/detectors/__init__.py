"""Detectors: each turns confusion counts into a score."""
