"""The flags that commands share. Each is passed on as the keyword of the same name, if it was given."""

from inspect import Parameter
from typing import Annotated, Any

import typer

Many = list[str]


def _flags(panel: str, *flags: tuple[str, Any, str, str]) -> list[Parameter]:
    """Parameters for Typer, from each flag's name, type, placeholder and help."""
    parameters = []
    for name, kind, placeholder, about in flags:
        option = typer.Option(
            f"--{name}", metavar=placeholder or None, help=about, rich_help_panel=panel, show_default=False
        )
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            Parameter(name.replace("-", "_"), Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    return parameters


EVERYWHERE = _flags(
    "Options",
    ("config", str, "FILE.toml", "Take flags from this file. Those on the command line come first."),
    ("quiet", bool, "", "Show no progress and no notices. Results still keep their notices."),
)
ROLES = _flags(
    "Columns",
    ("decision", str, "COL", "The column of the black box's decisions."),
    ("sensitive", Many, "COL", "The column of groups. Repeat it for intersections."),
    ("positive", Many, "VALUES", "The favourable decisions, unless the values or the column's name say so."),
    ("cutoff", float, "X", "Read scores as decisions: yes at or above X, or under it with --positive below."),
    ("groups", Many, "A,B", "Keep only these groups' rows."),
    ("cut-points", Many, "30,60", "Make groups of a sensitive column of numbers or dates."),
    ("drop-missing", bool, "", "Leave out rows with no decision, explanation, group, outcome, stratum or weight."),
    ("min-group-share", float, "SHARE", "Leave out groups with less than this share of the table, such as 0.02."),
) + _flags(
    "Measure",
    (
        "measure",
        str,
        "NAME",
        "parity (the default), impact-ratio, equal-opportunity, predictive-equality or equalized-odds.",
    ),
    ("outcome", str, "COL", "The column of true outcomes, which the last three need."),
    ("outcome-positive", Many, "VALUES", "The outcomes that count as yes, unless they are a usual pair."),
    ("strata", str, "COL", "Compare the groups within each value of this column, such as a job."),
    ("sample-weight", str, "COL", "The column of each row's weight."),
)
EXPLANATION = _flags(
    "Columns",
    ("explanation", str, "COL", "The column of an explainer's predictions."),
    ("explanation-positive", Many, "VALUES", "The predictions that count as yes."),
    ("explanation-cutoff", float, "X", "A cutoff for the explainer's scores alone."),
)
EXPLANATIONS = [
    *_flags("Columns", ("explanation", Many, "COLS", "The columns of explainers' predictions. Several are compared.")),
    *EXPLANATION[1:],
]
FEATURES = _flags(
    "Columns",
    ("features", Many, "COLS", "The columns that explainers see. By default, all others."),
    ("drop", Many, "COLS", "Columns that explainers do not see."),
    ("categorical", Many, "COLS", "Features to read as categories, though they hold numbers."),
    ("aware", bool, "", "Let explainers see the sensitive column."),
)
DETECTOR = _flags(
    "Detector", ("detector", str, "NAME", "rates (the default), joint, positives, violation, or your FILE.py:FUNCTION.")
)
SEVERAL_DETECTORS = _flags(
    "Detector", ("detector", Many, "LIST", "Those to compare, FILE.py:FUNCTION too. Default rates,joint,violation.")
)
BENCH_DETECTORS = _flags(
    "Detector",
    ("detector", Many, "LIST", "Of rates (the default), joint, positives, violation and FILE.py:FUNCTION."),
    ("calibrated", bool, "", "Give each its calibrated threshold. The default for several, unless --deltas is given."),
    ("max-false-alarms", float, "RATE", "How often such a threshold may flag an honest explainer. Default 0.05."),
)
VERDICT = _flags(
    "Verdict",
    ("hide", float, "SHARE", "The share of the gap whose hiding is evasion. Default 0.5."),
    ("max-false-alarms", float, "RATE", "How often an honest explainer may be flagged. Default 0.05."),
)


def _kinds(about: str) -> list[Parameter]:
    return _flags(
        "Explainers",
        ("explainer", Many, "KINDS", f"Of logistic, tree, rule-list and scorecard: {about}"),
        ("max-depth", int, "N", "The most levels of splits in a tree. Default 4."),
        ("max-rules", int, "N", "The most rules in a rule list. Default 6."),
        ("max-items", int, "N", "The most items on a scorecard. Default 8."),
    )


KINDS = _kinds("those to search. Default logistic.")
BENCH_KINDS = _kinds("those of our strategies to run. By default, all.")
VERDICT_KINDS = _kinds(
    "those that attack, and whose honest models are spared. By default, an honest logistic model and tree are spared, "
    "and the others attack where the proof leaves logistic models more than five points of room."
)
SCORE = _flags(
    "Detector",
    ("divergence", str, "NAME", "Another spelling of --detector, for rates, joint and positives."),
    ("smoothing", float, "S", "Add S to each confusion count, for a KL alone. Default 0."),
    ("reference", str, "GROUP", "The first group of each KL. By default, the largest."),
)
DELTAS = _flags("Detector", ("deltas", Many, "LIST", "Thresholds. Default 0.01,0.03,0.05,0.07,0.1,0.2."))
BUDGET = _flags(
    "Budget",
    ("min-fidelity", Many, "LIST", "Floors on the share of rows that agree with the black box."),
    ("max-log-loss", Many, "LIST", "Caps on the mean logistic loss."),
    ("tolerance", Many, "LIST", "The honest explainer's loss plus this. Default 0.05."),
    ("loss", str, "NAME", "The loss of --tolerance: zero-one (the default) or log."),
)
SEED = _flags("Search", ("seed", int, "N", "The seed of all randomness. Default 0."))
EFFORT = _flags("Search", ("effort", int, "N", "Search about N times as long. Default 1."))
PROVE = _flags(
    "Search", ("prove-logistic", bool, "", "Prove closer bounds on single logistic models. It needs few features.")
)
JOBS = _flags("Search", ("jobs", int, "N", "Processes to use; -1 for one a core. The answer stays the same."))
READING = _flags(
    "Reading the file (each is guessed unless given)",
    ("sheet", str, "NAME", "The sheet of a workbook, or the data frame in an R file."),
    ("separator", str, "CHAR", "The character between values, or tab or space."),
    ("encoding", str, "NAME", "The text encoding, such as cp1252."),
    ("header-row", int, "N", "The row that names the columns, from 1."),
    ("columns", Many, "NAMES", "Names for the columns of a file that has no header."),
    ("decimal", str, "MARK", "The decimal mark: . or ,"),
    ("date-order", str, "ORDER", "day-first or month-first."),
    ("missing", Many, "[COL=]VALUES", "Further values that mean missing, in every column or in one."),
    ("as-is", Many, "COLS", "Columns that are right as they stand. This answers the questions about them."),
) + _flags(
    "Rows",
    ("where", Many, "COL=VALUES", "Keep only the rows with one of these values. It may be repeated."),
    (
        "people-only",
        bool,
        "",
        "Leave out rows that look like totals, and in predict also headers, notes and empty rows.",
    ),
)
SUITE = _flags(
    "Benchmark",
    (
        "strategy",
        Many,
        "NAMES",
        "Names from --list, file.py:attack or module:attack. `ours`, the default, is all of ours.",
    ),
    ("datasets", Many, "NAMES", "Without FILE: compas (the default), adult, bank, or all."),
    ("black-boxes", Many, "NAMES", "Without FILE: adaboost, dnn, forest, xgboost, or all. Default adaboost,forest."),
    ("seeds", Many, "LIST", "Each splits FILE in two, unless --holdout is given. Default 0,1 for the suite."),
    ("data-dir", str, "DIR", "Read the suite's raw files from here instead of downloading them."),
    ("timeout", float, "SECONDS", "The time limit of each run. Default 120."),
    ("memory", int, "MB", "The memory limit of each run. Default 4096."),
    ("scheduler", str, "ADDRESS", "Run on the Dask cluster with this scheduler."),
)
