"""The steps that the commands share: read the table, start the search, and tell of what it met.

`arguments` are those of a public function, by name.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.messages import Message
from detect.pairs import beyond_noise
from detect.progress import current_progress
from rashomon import FAMILIES, Budget
from unwash.detectors import make_detector
from unwash.direct_use import aware_if_needed
from unwash.notices import Notices
from unwash.options.groups import DetectorOptions, JobOptions, SearchSettings, TableOptions, VerdictSettings
from unwash.reports.wording.trials import overfitting
from unwash.tables.audit_table import AuditTable, read_audit, read_holdout
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.overlap import shares_rows
from unwash.tables.reading import Reading
from unwash.tables.table import Table

if TYPE_CHECKING:
    from adversary.audit.comparison import AuditSetup
    from rashomon import Search

Settings = TypeVar("Settings", bound=TableOptions)
Judged = TypeVar("Judged", bound=VerdictSettings)


def columns_by_role(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with the decisions and the groups under their roles' names, as `read_with_roles` takes them."""
    return {**arguments, "decision": arguments["decisions"], "sensitive": arguments["sensitive_features"]}


def read_table(arguments: Mapping[str, Any], settings: Settings, notices: Notices) -> tuple[AuditTable, Settings]:
    """Read the suing set. Also returns the settings with the name of the column that had each role."""
    table, settings = find_roles(arguments, settings, notices)
    return read_audit(table, settings.for_reading()), settings


def find_roles(arguments: Mapping[str, Any], settings: Settings, notices: Notices) -> tuple[Table, Settings]:
    """The first half of `read_table`: the table whose columns have their roles, and the settings that name those."""
    if arguments["X"] is None:
        raise InputError(Message("no-table", "X is None: explainers need features."))
    options = settings.for_reading()
    table = read_with_roles(
        arguments["X"], columns_by_role(arguments), options, Reading(options, notices), needed=settings.required_roles
    )
    names = {role: name for role, name in table.role_names.items() if role in type(settings).model_fields}
    return table, settings.model_copy(update=names)


def with_detector(
    audit: AuditTable, arguments: Mapping[str, Any], settings: DetectorOptions, notices: Notices
) -> AuditTable:
    """The suing set under the one detector that is asked for. Raises InputError if that cannot score it."""
    note_unused_kl_options(settings, notices)
    # The settings hold only a name, so a function is taken from the arguments.
    function_or_name = arguments["detector"] if callable(arguments.get("detector")) else settings.detector
    detector = make_detector(function_or_name, audit.suing.detector)
    audit.suing.require_defined_score(detector)
    return audit.under(detector)


def by_the_standard(table: Table, audit: AuditTable, settings: Judged, notices: Notices) -> tuple[AuditTable, Judged]:
    """Under the truthful standard, the suing set with the groups among its features if `explain` would add them."""
    if settings.standard == "plain":
        return audit, settings
    truthful_table = aware_if_needed(table, audit, settings)
    if truthful_table.settings.aware and not settings.aware:
        notices.add(
            Message(
                "made-aware",
                "The black box treats people with like features differently by group, so a truthful explainer must see "
                "the groups. This runs as if {--aware} were given.",
            )
        )
    return truthful_table.audit, truthful_table.settings


def read_held_out_rows(holdout: Any, audit: AuditTable, settings: TableOptions, notices: Notices) -> AuditTable | None:
    """The held-out rows, if any were given. Raises InputError if the suing set's detector cannot score them."""
    if holdout is None:
        return None
    held_out = read_holdout(holdout, audit, settings.for_reading(), notices)
    held_out.suing.require_defined_score(held_out.suing.detector, held_out=True)
    if shares_rows(audit.suing, held_out.suing):
        notices.add(
            Message("same-rows-held-out", "Some or all {--holdout} rows are the table's own, so they are no test.")
        )
    return held_out


def note_unused_kl_options(settings: DetectorOptions, notices: Notices) -> None:
    """Tell of a smoothing or a reference group that was given for a detector which is no KL."""
    for name in ("smoothing", "reference"):
        for detector in settings.detector_names:
            if getattr(settings, name) and detector not in DIVERGENCES:
                notices.ignored(name, f"on the score of {detector}, but only on the `kl` that is given beside it")


def start_search(audit: AuditTable, settings: SearchSettings, *, effort: int, jobs: int | None = 1) -> "Search":
    """A search for logistic explainers of this suing set, which has fitted the honest one."""
    from rashomon import SearchOptions
    from unwash.searching import checked_search

    processes = JobOptions.of(jobs=jobs).jobs
    options = SearchOptions(settings.seed, effort, processes, current_progress(), settings.size_limits)
    return checked_search(audit, options, with_log_loss=settings.with_log_loss)


def note_constants(search: "Search", budgets: list[Budget], notices: Notices) -> None:
    """Warn if an explainer that gives everyone one answer is within any of these budgets."""
    if not any(budget.allows(constant.figures) for budget in budgets for constant in search.findings.pool.constants):
        return
    if search.suing.measure.ratio:
        notices.add(
            Message(
                "constant-within-budget",
                "A constant explainer is within the budget, so one that is nearly constant may show any ratio.",
            )
        )
    else:
        notices.add(
            Message(
                "constant-within-budget",
                "A constant explainer is within the budget, and has no gap: hiding is then trivial.",
            )
        )


def fit_honest_explainers(search: "Search", settings: VerdictSettings, notices: Notices) -> "AuditSetup":
    """Fit the explainers that a threshold must spare, and warn of whatever weakens a verdict on this suing set."""
    from adversary.audit.comparison_search import prepare_audit, under_truthful_standard

    (budget,) = settings.budgets(search.findings.honest.figures)
    note_constants(search, [budget], notices)
    settings.note_unused_limits(settings.explainer or FAMILIES, notices)
    setup = prepare_audit(search, settings.honest_kinds, budget, settings.hide, settings.max_false_alarms)
    if not beyond_noise(search.suing.sampling, search.suing.sizes).any():
        notices.add(
            Message(
                "gap-within-noise", "The black box's gap is within sampling noise: another suing set might show none."
            )
        )
    if warning := overfitting(setup.honest.figures.fidelity, setup.cross_validated_fidelity, settings):
        notices.add(warning)
    return under_truthful_standard(search, setup, settings.max_hidden) if settings.standard == "truthful" else setup
