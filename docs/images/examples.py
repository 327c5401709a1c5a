"""Draw the manual's pictures of the synthetic example, each as its command saves it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ALL_KINDS = "--explainer logistic,tree,rule-list,scorecard"
FLOORS = "--min-fidelity 0.8,0.82,0.84,0.86,0.88,0.9,0.92"
# For each picture, its command and the name under which that saves it.
PICTURES = {
    "budgets": (f"range --deltas 0.01,0.05,0.2 {FLOORS}", "budgets"),
    "calibration": ("calibrate --explainer logistic", "calibration"),
    "coefficients": ("explore", "coefficients"),
    "example": ("range", "ranges"),
    "fidelity": (f"explain {ALL_KINDS}", "fidelity"),
    "frontier": ("alternatives", "frontier"),
    "kinds": (f"range {ALL_KINDS}", "ranges"),
    "rates": ("audit", "rates"),
}

for picture, (command, saved_name) in PICTURES.items():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "unwash", *command.split(), "--example", "--out", folder], check=True)
        shutil.copy(Path(folder, f"{saved_name}.png"), Path(__file__).with_name(f"{picture}.png"))
