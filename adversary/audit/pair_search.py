"""Prove and attack the gaps of single pairs of groups, starting with the pair of which the least is proved."""

from collections.abc import Sequence

from adversary.audit.question import PROOF_MARGIN, GapProof, Question, pair_proofs, weakest, weakest_first
from detect.errors import ProofViolation
from detect.measures.base import GroupPair
from detect.progress import uncounted_stage
from rashomon import Goal, Scored, Search, best_models, is_about_the_pair

# For each goal. That is every pair of twelve groups. Any further pairs keep the certificates that need no solver.
MAX_PAIRS_SOLVED = 66
MAX_PAIRS_ATTACKED = 3  # with each kind of explainer
MIN_ATTACK_GAIN = 0.01  # a pair is attacked only if its proof allows this much more than the share hidden so far


class PairSearch:
    """The searches for the gaps of a question's pairs. Making one proves what it can of each named goal.

    Attributes:
        search: A search for logistic models on the whole suing set, under the question's detector.
        proofs: What is proved of each of the question's pairs. Empty if the question is about the spread.
    """

    def __init__(self, search: Search, question: Question, safe_delta: float | None, goal_names: Sequence[str]) -> None:
        self.search = search
        self.question = question
        self._search_by_pair: dict[GroupPair, Search] = {}
        self.proofs = pair_proofs(question, safe_delta, goal_names, search.family.rows)
        if self.proofs:
            for goal_name in self.proofs[0].goals:
                self._prove(goal_name)

    def search_for(self, proof: GapProof) -> Search:
        """The search for logistic models that is narrowed to this proof's pair."""
        pair = proof.question.suing.measure.pair
        assert pair is not None
        if pair not in self._search_by_pair:
            self._search_by_pair[pair] = self.search.narrowed(pair)
        return self._search_by_pair[pair]

    def attack(self, kind: str) -> Scored | None:
        """The model of this kind that is found to hide the most of any pair's gap."""
        best = None
        for proof in weakest_first(self.proofs)[:MAX_PAIRS_ATTACKED]:
            if proof.hidden is None:
                break
            if best and proof.hidden < self._hidden(best) + MIN_ATTACK_GAIN:
                break
            best = self.question.best([best, self._best_model(proof, kind, proof.goals["hidden"])])
        self.check_against_proofs(best)
        return best

    def mixture(self, kinds: list[str]) -> Scored | None:
        """The mixture of these kinds that is found to hide the most of the gap with the weakest proof."""
        proof = weakest(self.proofs)
        search = self.search_for(proof)
        goal = proof.goals["hidden"]
        for kind in kinds:
            search.of_kind(kind).run_stage("Mixing the attacks", [goal], ("reduce",))
        search.tidy()
        all_kinds = search.across(kinds)
        all_kinds.run_stage("Mixing the kinds", [goal], ("blend",))
        best = self.question.best([self._on_whole_table(all_kinds.findings.mixture(goal))])
        self.check_against_proofs(best)
        return best

    def most_faithful(self, goal_name: str, kind: str) -> list[Scored]:
        """For a goal of least error, the best model of this kind for each of the pairs with the weakest proofs."""
        models = []
        for proof in weakest_first(self.proofs, goal_name)[:MAX_PAIRS_ATTACKED]:
            is_feasible = proof.comparable_bound(goal_name) <= 1
            if is_feasible and (model := self._best_model(proof, kind, proof.goals[goal_name])):
                models.append(model)
        return models

    def check_against_proofs(self, scored: Scored | None) -> None:
        """Raise ProofViolation if this explainer, which is within the constraints, hides more than is proved."""
        if scored is None:
            return
        proved = weakest(self.proofs).hidden
        if proved is None or self._hidden(scored) > proved + 10 * PROOF_MARGIN:
            raise ProofViolation(
                f"A model hides {self._hidden(scored)} of a gap, beyond a proved bound of {proved}. "
                "This is a bug in unwash; please report it."
            )

    def _hidden(self, scored: Scored) -> float:
        return self.question.hidden(scored) or 0.0

    def _best_model(self, proof: GapProof, kind: str, goal: Goal) -> Scored | None:
        (model,) = best_models(self.search_for(proof).of_kind(kind), [goal])
        return self._on_whole_table(model)

    def _on_whole_table(self, scored: Scored | None) -> Scored | None:
        """An explainer from a narrowed search, with the figures that it has when all groups count."""
        return self.search.suing.rescore(scored) if scored else None

    @uncounted_stage("Proving the pairs of groups")
    def _prove(self, goal_name: str) -> None:
        """Run the solver on the weakest pair, until the weakest is one that is solved. The rest then cannot matter."""
        for solved_count in range(MAX_PAIRS_SOLVED):
            proof, *others = weakest_first(self.proofs, goal_name)
            if goal_name in proof.solved:
                return
            # If more pairs are as weak as this than may still be solved, the weakest bound can no longer rise.
            bound = proof.comparable_bound(goal_name)
            equally_weak = sum(other.comparable_bound(goal_name) <= bound for other in others)
            if solved_count and solved_count + equally_weak >= MAX_PAIRS_SOLVED:
                return

            search = self.search_for(proof)
            goal = proof.goals[goal_name]
            search.run_stage("Proving for each pair", [goal], ("prove",))
            certificate = search.findings.proof(goal)
            if not is_about_the_pair(certificate, search.suing):
                certificate = proof.certificates[goal_name]
            self.proofs[self.proofs.index(proof)] = proof.with_certificates({goal_name: certificate})
