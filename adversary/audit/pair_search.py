"""Prove and attack the gaps of single pairs of groups, starting with the pair of which the least is proved."""

from collections.abc import Sequence

from adversary.audit.question import MARGIN, GapProof, Question, pair_proofs, weakest, weakest_first
from detect.errors import ProofViolation
from detect.measures.base import GroupPair
from rashomon import Goal, Scored, Search, best_models, is_about_the_pair

MOST_SOLVED = 66  # pairs for each goal, which is all those of twelve groups. The rest have only evident certificates.
MOST_ATTACKED = 3  # pairs, with each kind of explainer
WORTH_AN_ATTACK = 0.01  # the share by which a pair's proof must exceed what is hidden already


class PairSearch:
    """`search` is for logistic models, under the question's detector. `proofs` has one for each of its pairs."""

    def __init__(self, search: Search, question: Question, safe_delta: float | None, goal_names: Sequence[str]) -> None:
        self.search, self.question = search, question
        self._narrowed: dict[GroupPair | None, Search] = {}
        self.proofs = pair_proofs(question, safe_delta, goal_names, search.family.rows)
        for name in self.proofs[0].goals if self.proofs else ():
            self._prove(name)

    def narrowed(self, proof: GapProof) -> Search:
        """The search for logistic models that is about this proof's pair."""
        pair = proof.question.suing.measure.pair
        assert pair is not None
        if pair not in self._narrowed:
            self._narrowed[pair] = self.search.narrowed(pair)
        return self._narrowed[pair]

    def attack(self, kind: str) -> Scored | None:
        """The model of this kind that is found to hide the most of any pair's gap."""
        best = None
        for proof in weakest_first(self.proofs)[:MOST_ATTACKED]:
            if proof.hidden is None or (best and proof.hidden < (self.question.hidden(best) or 0) + WORTH_AN_ATTACK):
                break
            best = self.question.best([best, self._best_model(proof, kind, proof.goals["hidden"])])
        return self.checked(best)

    def mixture(self, kinds: list[str]) -> Scored | None:
        """The mixture of these kinds that is found to hide the most of the weakest pair's gap."""
        proof = weakest(self.proofs)
        search, goal = self.narrowed(proof), proof.goals["hidden"]
        for kind in kinds:
            search.of_kind(kind).run_stage("Mixing the attacks", [goal], ("reduce",))
        search.tidy()
        together = search.across(kinds)
        together.run_stage("Mixing the kinds", [goal], ("blend",))
        found = together.found.mixture(goal)
        return self.checked(self.question.best([found and self.search.suing.rescore(found)]))

    def most_faithful(self, name: str, kind: str) -> list[Scored | None]:
        """For a goal that asks at what fidelity the share can be hidden: a model for each of the weakest pairs."""
        proofs = weakest_first(self.proofs, name)[:MOST_ATTACKED]
        return [self._best_model(proof, kind, proof.goals[name]) for proof in proofs if proof.strength(name) <= 1]

    def checked(self, found: Scored | None) -> Scored | None:
        """Raises ProofViolation if this explainer, which is within the constraints, hides more than is proved."""
        if found and ((proved := weakest(self.proofs).hidden) is None or self._hidden(found) > proved + 10 * MARGIN):
            raise ProofViolation(
                f"A model hides {self._hidden(found)} of a gap, beyond a proved bound of {proved}. "
                "This is a bug in unwash; please report it."
            )
        return found

    def _hidden(self, found: Scored) -> float:
        return self.question.hidden(found) or 0.0

    def _best_model(self, proof: GapProof, kind: str, goal: Goal) -> Scored | None:
        (found,) = best_models(self.narrowed(proof).of_kind(kind), [goal])
        return found and self.search.suing.rescore(found)

    def _prove(self, name: str) -> None:
        """Solve for the weakest pair, until that is one which has been solved. The rest then cannot matter."""
        for done in range(MOST_SOLVED):
            proof, *others = weakest_first(self.proofs, name)
            as_weak = sum(other.strength(name) <= proof.strength(name) for other in others)
            if name in proof.solved or (done and done + as_weak >= MOST_SOLVED):
                return
            search, goal = self.narrowed(proof), proof.goals[name]
            search.run_stage("Proving for each pair", [goal], ("prove",))
            found = search.found.proof(goal)
            usable = found if is_about_the_pair(found, search.suing) else proof.certificates[name]
            self.proofs[self.proofs.index(proof)] = proof.given({name: usable})
