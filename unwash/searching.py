"""Start a search on a user's table, and tell the user of any trouble that it met."""

from detect.detection import require_defined_gap
from detect.messages import Message
from rashomon import IllConditioned, Search, SearchOptions
from unwash.conditioning import check_columns, ill_conditioned
from unwash.notices import Notices
from unwash.tables.audit_table import AuditTable


def well_conditioned_search(audit: AuditTable, options: SearchOptions, *, with_log_loss: bool = False) -> Search:
    """A search for logistic explainers. Raises InputError for columns that it cannot fit accurately."""
    check_columns(audit, with_log_loss=with_log_loss)
    search = Search(audit.suing, options)
    try:
        search.check_conditioning(with_log_loss=with_log_loss)
    except IllConditioned as error:
        raise ill_conditioned(audit.schema.features[feature] for feature in error.features) from None
    return search


def checked_search(audit: AuditTable, options: SearchOptions, *, with_log_loss: bool = False) -> Search:
    """The same, which also raises InputError if the honest explainer's gap is undefined."""
    search = well_conditioned_search(audit, options, with_log_loss=with_log_loss)
    require_defined_gap(
        search.findings.honest.counts,
        audit.suing.names,
        audit.suing.measure,
        "The honest logistic explainer",
        "features that say more of the decisions, or ",
    )
    return search


def note_solver_trouble(search: Search, notices: Notices) -> None:
    """Tell the user where a solver failed, a search stopped at its cap, or a closer proof was out of reach."""
    notes = [note for _, note in search.findings.notes]
    if notes:
        notices.add(
            Message(
                "solver-trouble",
                "{first} The answer is true, but may be less tight than it could be.{more}",
                first=notes[0],
                more=f" There are {len(notes) - 1} more such notes." if len(notes) > 1 else "",
            )
        )
    if search.out_of_reach:
        notices.add(
            Message(
                "closer-proof-out-of-reach",
                "No closer proof was sought for logistic models: the table has {obstacle}. The general bounds stand.",
                obstacle=search.out_of_reach[0],
            )
        )
