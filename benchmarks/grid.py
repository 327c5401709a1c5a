"""The ranges of the twelve tasks in one 3 by 4 figure for a paper, on a light and on a dark background."""

from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

import unwash
from benchmarks.common import TASKS, authors_task, parser
from unwash.commands.gap_range import RangeResult
from unwash.datasets.splits import BLACK_BOXES

STYLES = {"light": "default", "dark": "dark_background"}


def grid_figure(results: dict[tuple[str, str], RangeResult], width: float) -> Figure:
    """A row for each data set and a column for each black box, in a figure this many inches wide."""
    datasets = list(dict.fromkeys(dataset for dataset, _ in results))
    figure = Figure(figsize=(width, 0.5 + (0.7 + 0.12 * width) * len(datasets)), layout="constrained")
    axes = figure.subplots(len(datasets), len(BLACK_BOXES), sharex=True, sharey="row", squeeze=False)
    entries = {}
    for (dataset, black_box), result in results.items():
        ax = axes[datasets.index(dataset), BLACK_BOXES.index(black_box)]
        ax.set_title(f"{dataset}, {black_box}" if width >= 5 else f"{dataset}\n{black_box}")
        result.plot(ax, legend=False)
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3 if width >= 5 else 2, frameon=False)
    return figure


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("--width", type=float, default=7, help="of the figure, in inches")
    command_line.add_argument("--font-size", type=float, default=8, help="in points")
    command_line.add_argument("--out", type=Path, default=Path("out/grid"))
    args = command_line.parse_args()
    tasks = TASKS[: len(BLACK_BOXES)] if args.quick else TASKS
    options = {"deltas": [0.05, 0.2]} if args.quick else {}
    results = {task: unwash.gap_range(**authors_task(args.reference, *task), **options) for task in tasks}
    args.out.mkdir(parents=True, exist_ok=True)
    for name, look in STYLES.items():
        path = args.out / f"grid-{name}.png"
        with style.context([look, {"font.size": args.font_size, "axes.titlesize": "medium"}]):
            grid_figure(results, args.width).savefig(path, dpi=200)
        print(f"Wrote {len(results)} tasks to {path}")


if __name__ == "__main__":
    main()
