"""Results and models as they are saved: strict JSON and CSV, and never a pickle."""
