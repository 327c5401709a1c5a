"""Draw cones.png, the picture of a branch certificate in docs/proofs.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DARK, PALE, MARK = "#222222", "#dddddd", "#b35900"
figure = Figure(figsize=(9.6, 4), layout="constrained")
models, rows = figure.subplots(1, 2)

corners = [(1, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
models.plot(*np.transpose(corners), color=DARK, linewidth=1)
for end in [*corners[:4], (0, 1), (-0.5, 1), (-0.25, 1), (-0.75, 1), (-1, 0), (-1, 0.5)]:
    models.plot(*np.transpose([(0, 0), 1.3 * np.array(end)]), color=DARK, linewidth=0.6)
models.fill([0, -0.65, -0.325], [0, 1.3, 1.3], color=MARK, alpha=0.35, linewidth=0)
models.plot([-0.5, -0.25], [1, 1], color=MARK, linewidth=4)
models.annotate(
    "a box and\nits cone", (-0.37, 1.03), (0.12, 1.08), color=MARK, arrowprops={"arrowstyle": "-", "color": MARK}
)
models.set(title="Every model lies in one cone", xlabel="intercept", ylabel="coefficient", aspect="equal")

across = np.array([0, 10])
rows.fill_between(across, 7 - 0.7 * across, 9.5 - 0.6 * across, color=PALE, linewidth=0)
for height, slope in ((7, 0.7), (9.5, 0.6), (8.6, 0.75)):
    rows.plot(across, height - slope * across, color="#888888", linewidth=0.7)
rows.plot([3.5, 6, 7.5, 9, 8.5], [9, 7.5, 8.8, 6, 7.6], "o", color=DARK, label="1 throughout the cone")
rows.plot([1, 2, 3.5, 5.5, 1.2], [4, 1.5, 3, 1, 2.6], "o", color=DARK, fillstyle="none", label="0 throughout")
rows.plot([1.3, 4.6, 5.3, 8.3], [7.3, 4.3, 5.8, 2.6], "s", color=MARK, label="open")
rows.annotate("", (4.68, 4.47), (5.22, 5.63), arrowprops={"arrowstyle": "->", "color": MARK})
rows.text(5.5, 5.7, "i", color=MARK, style="italic", size=12)
rows.text(4.05, 4.25, "j", color=MARK, style="italic", size=12)
rows.set(title="A model that approves j approves i", xlabel="one feature", ylabel="another")
rows.set(xlim=(0, 10), ylim=(0, 10), xticks=[], yticks=[], aspect="equal")
rows.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110, metadata={"Software": None})
