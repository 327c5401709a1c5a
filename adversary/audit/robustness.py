"""Search for the evidence on which a threshold is judged."""

from collections.abc import Sequence
from dataclasses import replace

from adversary.audit.calibration import Calibration
from adversary.audit.verdict import Evidence, Question
from rashomon import Goal, Ranges, Scored, Search, read_ranges, sweep

ATTACKED = ("with_detector", "without_detector")


def investigate(
    search: Search, question: Question, calibration: Calibration, deltas: Sequence[float]
) -> tuple[Evidence, list[Ranges]]:
    """The evidence, and a cell for each of `deltas`, which include the one asked about."""
    goals = question.goals(calibration.smallest_delta(question.max_false_alarms))
    # The advice must come out the same at any delta, so its proofs are made before anything else is known.
    steady = {name: goal for name, goal in goals.items() if name != "with_detector"}
    search.run_stage("Proving the advice", list(steady.values()), ("prove",))
    certificates = {name: search.found.proof(goal) for name, goal in steady.items()}

    cells = [replace(question.constraints, delta=delta) for delta in deltas]
    sweep(search, cells)
    attacked = [goals[name] for name in ATTACKED if name in goals]
    search.run_stage("Pricing the detector", attacked, ("prove", "attack", "polish", "polish"))
    fairest = Goal("fairest", question.constraints)
    best = search.found.single(fairest)
    reachable = search.found.proof(fairest, "features").bound(fairest) <= question.target
    if reachable and (best is None or not question.hides(best.figures)):
        # The verdict hangs on this one search, so it gets more than its share.
        search.run_stage(
            "Trying harder",
            [fairest],
            ("attack", "polish", "polish", "reduce"),
            work=2.0,
        )

    attacks: dict[str, Scored] = {}
    for name in ATTACKED[: len(attacked)]:
        search.found.check(goals[name])
        certificates[name] = search.found.proof(goals[name])
        if found := search.found.single(goals[name]):
            attacks[name] = found
    settled = [read_ranges(search, constraints) for constraints in cells]
    return Evidence(search.found.honest, settled[cells.index(question.constraints)], certificates, attacks), settled
