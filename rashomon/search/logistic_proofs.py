"""Bound single logistic models for many goals, and give the search any better models that turn up."""

from collections.abc import Sequence

from rashomon import effort
from rashomon.branching.prover import BranchAndBound, BranchTask
from rashomon.problem.goal import Constraints, Goal, Objective
from rashomon.problem.scored import Scored
from rashomon.problem.whitening import WhitenedRows
from rashomon.proofs.branches import BranchProof, check_branches, refuse_linear_functions
from rashomon.proofs.certificates import Scope
from rashomon.proofs.frame import Frame, OutOfReach, frame_of
from rashomon.search.stages import Search
from rashomon.threads import one_thread

STAGE = "Proving for logistic models"


def prove_logistic(
    search: Search, goals: Sequence[Goal], *, target: float | None = None, beyond: Scope = "features"
) -> None:
    """Run the branch and bound for each goal, and add its proofs to `search.branch_proofs`.

    Raises InputError for a goal with a linear function, in its objective or in a band.

    Args:
        search: A search for logistic models.
        target: The value that the bounds must pass to settle a verdict, if one hangs on them.
        beyond: A proof is kept only if it beats the certificates of this scope.
    """
    from joblib import Parallel, delayed

    for goal in goals:
        refuse_linear_functions(goal)
    rows = search.family.rows
    assert isinstance(rows, WhitenedRows)
    try:
        frame = frame_of(rows)
    except OutOfReach as error:
        search.out_of_reach.append(str(error))
        return
    open_goals = [goal for goal in goals if not search.findings.emptiness(goal.constraints, beyond)]
    tasks = [_task(search, goal, target, beyond) for goal in open_goals]
    improved_goals = []
    search.options.progress(STAGE, 0, len(tasks))
    with one_thread():
        workers = Parallel(search.options.jobs, "threading", return_as="generator")  # the kernel releases the GIL
        outcomes = workers(delayed(_branch_and_check)(rows, frame, task) for task in tasks)
        for done, (task, (proof, best)) in enumerate(zip(tasks, outcomes, strict=True), 1):
            if proof:
                search.branch_proofs.append(proof)
            if best is not None and best is not task.best:
                search.findings.pool.add(best)
                improved_goals.append(task.goal)
            search.options.progress(STAGE, done, len(tasks))
    search.run_stage("Improving the attacks", improved_goals, ("polish", "blend"))


def goal_for_the_fairest(search: Search, constraints: Constraints) -> Goal:
    """The goal whose bound limits the spread: `low` if there are two rates in all, and otherwise `fairest`."""
    end: Objective = "low" if len(search.suing.group_lines) == 2 else "fairest"
    return Goal(end, constraints)


def _task(search: Search, goal: Goal, target: float | None, beyond: Scope) -> BranchTask:
    """What the branch and bound is to prove for one goal, with all that the search knows of it."""
    findings = search.findings
    hints = [findings.proof(goal, "features").prices]
    mixture_prices = findings.prices_of(findings.mixture(goal))
    if mixture_prices:
        hints.append(mixture_prices.without_linear())  # the mixture may have been chosen for another goal
    nodes = effort.NODES_UNDER_A_CAP if goal.constraints.with_log_loss else effort.NODES
    proved = findings.proof(goal, beyond).bound(goal)
    best = findings.single(goal)
    return BranchTask(goal, proved, best, best or findings.honest, hints, nodes * search.options.rounds, target)


def _branch_and_check(rows: WhitenedRows, frame: Frame, task: BranchTask) -> tuple[BranchProof | None, Scored | None]:
    """The checked proof, if it beats what is known, and the best logistic model."""
    prover = BranchAndBound(rows, frame, task)
    branches = prover.run()
    proof = check_branches(rows, frame, branches) if branches else None
    return proof, prover.best
