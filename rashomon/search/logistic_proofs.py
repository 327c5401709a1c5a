"""Bound single logistic models for many goals, and hand the models that turn up to the search."""

from collections.abc import Sequence

from rashomon import effort
from rashomon.branching.prover import BranchAndBound, Errand
from rashomon.problem.goal import Constraints, Goal, Objective
from rashomon.problem.suing_set import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import BranchProof, check_branches
from rashomon.proofs.certificates import Scope
from rashomon.proofs.frame import Frame, OutOfReach, frame_of
from rashomon.search.stages import Search
from rashomon.threads import one_thread


def prove_logistic(
    search: Search, goals: Sequence[Goal], *, target: float | None = None, beyond: Scope = "features"
) -> None:
    """Add to `search.branch_proofs` what betters the certificates of this scope.

    `search` is for logistic models. A verdict hangs on whether the goals' bounds pass `target`, if there is one.
    """
    from joblib import Parallel, delayed

    rows, found, stage = search.family.rows, search.found, "Proving for logistic models"
    assert isinstance(rows, WhitenedRows)
    try:
        frame = frame_of(rows)
    except OutOfReach as error:
        search.out_of_reach.append(str(error))
        return
    errands = [_errand(search, goal, target, beyond) for goal in goals if not found.emptiness(goal.constraints, beyond)]
    improved = []
    search.options.progress(stage, 0, len(errands))
    with one_thread():
        workers = Parallel(search.options.jobs, "threading", return_as="generator")  # the kernel holds no lock
        outcomes = workers(delayed(_run)(rows, frame, errand) for errand in errands)
        for done, (errand, (proof, best)) in enumerate(zip(errands, outcomes, strict=True), 1):
            search.branch_proofs.extend([proof] if proof else [])
            if best is not None and best is not errand.best:
                found.pool.add(best)
                improved.append(errand.goal)
            search.options.progress(stage, done, len(errands))
    search.run_stage("Improving the attacks", improved, ("polish", "blend"))


def goal_for_the_fairest(search: Search, constraints: Constraints) -> Goal:
    """With two rates in all, the low end bounds the spread."""
    end: Objective = "low" if len(search.suing.group_lines) == 2 else "fairest"
    return Goal(end, constraints)


def _errand(search: Search, goal: Goal, target: float | None, beyond: Scope) -> Errand:
    found = search.found
    hints = [found.proof(goal, "features").prices, *filter(None, [found.prices_of(found.mixture(goal))])]
    nodes = effort.NODES_UNDER_A_CAP if goal.constraints.with_log_loss else effort.NODES
    proved, best = found.proof(goal, beyond).bound(goal), found.single(goal)
    return Errand(goal, proved, best, best or found.honest, hints, nodes * search.options.rounds, target)


def _run(rows: WhitenedRows, frame: Frame, errand: Errand) -> tuple[BranchProof | None, Scored | None]:
    branches = (prover := BranchAndBound(rows, frame, errand)).run()
    return check_branches(rows, frame, branches) if branches else None, prover.best
