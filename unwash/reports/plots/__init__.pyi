from .budgets import budgets_figure, plot_budgets
from .calibration import calibration_figure, plot_calibration
from .fidelity import fidelity_figure, plot_fidelity
from .hidden import hidden_figure, plot_hidden
from .ranges import plot_ranges, ranges_figure
from .rates import plot_rates, rates_figure
from .scores import scores_figure

__all__ = [
    "budgets_figure",
    "calibration_figure",
    "fidelity_figure",
    "hidden_figure",
    "plot_budgets",
    "plot_calibration",
    "plot_fidelity",
    "plot_hidden",
    "plot_ranges",
    "plot_rates",
    "ranges_figure",
    "rates_figure",
    "scores_figure",
]
