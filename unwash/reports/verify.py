"""The report of `unwash verify`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.notices import counted
from unwash.reports.blocks import Block, Invocation, Paragraph, paragraphs

if TYPE_CHECKING:
    from unwash.commands.verify import Verification

MOST_FAULTS = 30


def blocks(result: Verification, invocation: Invocation | None) -> list[Block]:
    lines = [f"Fault: {fault}" for fault in result.faults[:MOST_FAULTS]]
    lines += [f"Unchecked: {what}" for what in result.unchecked]
    if not result.ok:
        conclusion = f"NOT verified: {counted(len(result.faults), 'fault')}."
    else:
        conclusion = " ".join(
            ["Verified: every model, certificate and figure that was checked holds.", *result.caveats]
        )
        if invocation and invocation.flags.get("figures_only"):
            conclusion += " No page was checked."
    return [*paragraphs(lines), Paragraph(conclusion, "strong", is_key=True)]
