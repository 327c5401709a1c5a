from .budgets import budgets_figure, plot_budgets
from .calibration import calibration_figure, plot_calibration
from .fidelity import fidelity_figure, plot_fidelity
from .frontier import frontier_figure, plot_frontier
from .hidden import hidden_figure, plot_hidden
from .multiplicity import (
    ambiguity_figure,
    coefficient_figure,
    plot_ambiguity,
    plot_coefficients,
    plot_reliance,
    reliance_figure,
)
from .ranges import plot_ranges, ranges_figure
from .rates import plot_rates, rates_figure
from .scores import plot_scores, scores_figure

__all__ = [
    "ambiguity_figure",
    "budgets_figure",
    "calibration_figure",
    "coefficient_figure",
    "fidelity_figure",
    "frontier_figure",
    "hidden_figure",
    "plot_ambiguity",
    "plot_budgets",
    "plot_calibration",
    "plot_coefficients",
    "plot_fidelity",
    "plot_frontier",
    "plot_hidden",
    "plot_ranges",
    "plot_rates",
    "plot_reliance",
    "plot_scores",
    "ranges_figure",
    "rates_figure",
    "reliance_figure",
    "scores_figure",
]
