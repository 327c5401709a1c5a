"""The steps with which every function begins: read the table, make the detector, and start the search."""

from itertools import product
from typing import TYPE_CHECKING, Any, TypeVar

from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from rashomon import Budget
from unwash.detectors import make_detector
from unwash.notices import Notices
from unwash.progress import current_progress
from unwash.settings import BenchSettings, BudgetSettings, Named, OneDetector, SearchSettings, as_list, check_jobs
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.meaning.roles import gather
from unwash.tables.reading import Reading

if TYPE_CHECKING:
    from rashomon import Search

Settings = TypeVar("Settings", bound=Named)


def load(
    data: Any,
    decision: Any,
    sensitive: Any,
    explanation: Any,
    settings: Settings,
    notices: Notices,
    options: dict[str, Any] | None = None,
) -> tuple[AuditTable, Settings]:
    """Read a suing set, and note in the settings which columns had which role. `options` are as the user gave them."""
    if data is None:
        raise InputError("X is None: explainers need features.")
    given = (options or {}) | {"decision": decision, "sensitive": sensitive, "explanation": explanation}
    table = gather(data, given, settings, Reading(settings, notices))
    note_stray_roles(settings, table.role_names, notices)
    audit = read_audit(table, settings)
    if isinstance(settings, BenchSettings):  # each of its contests has a detector of its own
        _note_unread_by_detectors(settings, notices)
    elif isinstance(settings, OneDetector):
        audit = with_detector(audit, settings, options or {}, notices)
    return audit, settings.model_copy(update=table.role_names)


def with_detector(audit: AuditTable, settings: OneDetector, options: dict[str, Any], notices: Notices) -> AuditTable:
    """The settings hold only a detector's name, so a function is taken from the options."""
    _note_unread_by_detectors(settings, notices)
    given = options.get("detector")
    detector = make_detector(given if callable(given) else settings.detector, audit.suing.detector)
    audit.suing.require_a_score(detector)
    return audit.under(detector)


def _note_unread_by_detectors(settings: OneDetector, notices: Notices) -> None:
    for name, detector in product(("smoothing", "reference"), as_list(settings.detector)):
        if getattr(settings, name) and detector not in DIVERGENCES:
            notices.ignored(name, f"on the score of {detector}, but only on the `kl` that is given beside it")


def note_stray_roles(settings: Named, names: dict[str, Any], notices: Notices) -> None:
    """Saved settings name the columns, so these are accepted as options. But the arguments are what counts."""
    for role in ("decision", "sensitive", "explanation"):
        if getattr(settings, role) and getattr(settings, role) != names.get(role):
            notices.add(f"The keyword `{role}` has no effect here: this function does not take a column by it.")


def start(audit: AuditTable, settings: SearchSettings, jobs: int) -> "Search":
    from rashomon import SearchOptions
    from unwash.searching import start_search

    options = SearchOptions(settings.seed, settings.effort, check_jobs(jobs), current_progress(), settings.size_limits)
    with_log_loss = isinstance(settings, BudgetSettings) and settings.with_log_loss
    return start_search(audit, options, with_log_loss=with_log_loss)


def note_constants(search: "Search", budgets: list[Budget], notices: Notices) -> None:
    if any(budget.allows(constant.figures) for budget in budgets for constant in search.found.pool.constants):
        if search.suing.measure.ratio:
            notices.add("A constant explainer is within the budget, so one that is nearly constant may show any ratio.")
        else:
            notices.add("A constant explainer is within the budget, and has no gap: hiding is then trivial.")
