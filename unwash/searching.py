"""Start a search on a user's table."""

from detect.detection import require_a_gap
from rashomon import Search, SearchOptions, Unconditioned
from unwash.conditioning import check_columns, refusal
from unwash.notices import Notices
from unwash.tables.audit_table import AuditTable


def start_search(audit: AuditTable, options: SearchOptions, *, with_log_loss: bool = False) -> Search:
    check_columns(audit, with_log_loss=with_log_loss)
    search = Search(audit.suing, options)
    try:
        search.check_conditioning(with_log_loss=with_log_loss)
    except Unconditioned as error:
        raise refusal(audit.schema.features[at] for at in error.features) from None
    who, remedy = "The honest logistic explainer", "features that say more of the decisions, or "
    require_a_gap(search.found.honest.counts, audit.suing.names, audit.suing.measure, who, remedy)
    return search


def pass_on_notes(search: Search, notices: Notices) -> None:
    """Tell the user where a solver failed or a search stopped at its cap."""
    if notes := [note for _, note in search.found.notes]:
        more = f" There are {len(notes) - 1} more such notes." if len(notes) > 1 else ""
        notices.add(f"{notes[0]} The answer is true, but may be less tight than it could be.{more}")
    if search.out_of_reach:
        notices.add(
            f"No closer proof was sought for logistic models: the table has {search.out_of_reach[0]}. "
            "The general bounds stand."
        )
