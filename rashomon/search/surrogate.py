"""Attack a detector that is known only by its scores, through a convex surrogate that is learnt from them.

The surrogate is a set of half-spaces in the pooled rates. Wherever its best explainer is flagged by the true detector,
a new half-space is laid along the true boundary. It only steers: nothing that is proved of it is kept, and every
model is scored again by the true detector.
"""

from rashomon import effort
from rashomon.families.base import Family
from rashomon.families.pool import Pool
from rashomon.master.prices import Prices
from rashomon.problem.goal import Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.proofs.certificates import trivial_certificates
from rashomon.search.boundary import Boundary, pooled_rates
from rashomon.search.delta_path import DeltaPath, Plan
from rashomon.search.findings import Findings, PricedMixture


class SurrogatePath(DeltaPath):
    """A path that takes every step but the proofs against the surrogate.

    The proofs rest on the true detector if it has tangents, and otherwise on the budget alone.
    """

    def work_on(self, goal: Goal) -> None:
        if "prove" in self.plan.steps:
            self.take("prove", goal)
        steps = tuple(step for step in self.plan.steps if step != "prove")
        if not steps or self.findings.emptiness(goal.constraints, "features"):
            return
        suing = self.family.suing
        boundary = Boundary(suing, self.findings.pool, goal)
        boundary.lay_first_planes()
        for margin in effort.SURROGATE_MARGINS:
            family = self.family.for_suing_set(boundary.surrogate())
            findings = _rescored_findings(self.findings, family)
            plan = Plan([boundary.goal], ("prove", *steps), self.plan.work, (int(self.rng.integers(2**31)),), None)
            additions = DeltaPath(family, findings, plan).run()
            findings.absorb(additions)
            self.findings.pool.models += map(suing.rescore, additions.models)
            self.findings.add_mixtures(_rescored_mixtures(additions.mixtures, suing))
            best = filter(None, (findings.single(boundary.goal), findings.mixture(boundary.goal)))
            excluded = [boundary.exclude(pooled_rates(explainer), margin) for explainer in best]
            if not any(excluded):
                return


def _rescored_mixtures(mixtures: list[PricedMixture], suing: SuingSet) -> list[PricedMixture]:
    """The mixtures under another detector. Their prices mean nothing there, and are dropped."""
    return [(suing.rescore(mixture), Prices.unconstrained(suing)) for mixture, _ in mixtures]


def _rescored_findings(findings: Findings, family: Family) -> Findings:
    """The same explainers under the family's detector, with only the trivial certificates."""
    suing = family.suing
    pool = findings.pool
    constants = [*map(suing.rescore, pool.constants)]
    rescored_pool = Pool(suing.rescore(pool.honest), constants, map(suing.rescore, pool.discovered))
    return Findings(rescored_pool, trivial_certificates(family.rows), _rescored_mixtures(findings.mixtures, suing))
