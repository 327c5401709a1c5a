"""The commands. Each is one module here, with its function, its result, and the derivation that `verify` repeats.

This file is the register of them all. It imports none, so that `unwash --help` is quick.
"""

from dataclasses import dataclass
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unwash.commands.base import SavedResult
    from unwash.options.declaration import Options


@dataclass(frozen=True)
class Command:
    """What must be known of a command before its module is imported.

    Attributes:
        name: Its name on the command line.
        function: The name of its public function, and of the module in this package that has it. If the command line
            must do more than call that, the module has `from_the_shell(arguments, flags)`, which is called instead.
        options: The class of its options: a name in `unwash.options.commands`, or `MODULE:CLASS`.
        summary: Its line in `--help`.
        kind: The `kind` of the result that it saves, if it saves one.
    """

    name: str
    function: str
    options: str
    summary: str
    kind: str | None = None

    @property
    def module(self) -> Any:
        return import_module(f"{__name__}.{self.function}")

    @property
    def options_class(self) -> "type[Options]":
        return resolve_name(self.options if ":" in self.options else f"unwash.options.commands:{self.options}")

    @property
    def result_class(self) -> "type[SavedResult]":
        """The class of its saved result, which its function is annotated to return."""
        return getattr(self.module, self.function).__annotations__["return"]


COMMANDS = [
    Command(
        "audit",
        "audit",
        "VendorAuditOptions",
        "Say whether a vendor's explainer misleads, in a page for the client. Without one, report on the black box.",
        kind="audit",
    ),
    Command(
        "inspect",
        "inspect",
        "InspectOptions",
        "Show how a table will be read, with no search: the rows that are kept, and each column's role and doubts.",
    ),
    Command(
        "calibrate",
        "calibrate",
        "CalibrateOptions",
        "Find a test that works: set each detector's threshold for few false alarms, and prove what can be hidden.",
        kind="calibration",
    ),
    Command(
        "range",
        "gap_range",
        "RangeOptions",
        "For each delta, how low and how high an explainer's gap can be without being flagged.",
        kind="range",
    ),
    Command(
        "robustness",
        "robustness",
        "RobustnessOptions",
        "Judge one threshold: can a vendor who knows it hide the bias, and would it accuse an honest one?",
        kind="robustness",
    ),
    Command(
        "explain",
        "explain",
        "ExplainOptions",
        "Fit the most faithful explainer that shows the black box's gaps truly, and say what that costs.",
        kind="explanation",
    ),
    Command(
        "explore",
        "explore",
        "ExploreOptions",
        "Open up the Rashomon set: whose prediction can change, how far a weight can move, and which column can go.",
        kind="exploration",
    ),
    Command(
        "alternatives",
        "alternatives",
        "AlternativesOptions",
        "Find a model of the true outcome that is as accurate and less discriminatory, or prove that there is none.",
        kind="alternatives",
    ),
    Command(
        "detect",
        "fraud_detect",
        "DetectOptions",
        "Run a detector on the black box's decisions and an explainer's predictions, or compare several explainers.",
    ),
    Command(
        "predict",
        "predict",
        "PredictOptions",
        "Apply an exported model to rows, and print CSV. A mixture's draws come with their chances.",
    ),
    Command(
        "verify", "verify", "VerifyOptions", "Check a saved result against its table, with no search and no solver."
    ),
    Command("report", "report", "ReportOptions", "Draw the page of a saved result afresh, in this release's words."),
    Command(
        "fairwash",
        "fairwash",
        "FairwashOptions",
        "Find the most faithful explainer with a bounded gap, and show what the detector makes of it.",
        kind="fairwash",
    ),
    Command(
        "bench",
        "bench",
        "BenchOptions",
        "Rank attack strategies, on your table or on the paper's tasks. Run again, it resumes.",
        kind="bench",
    ),
]
