"""Results of format 1. One is given the newer fields as it is loaded, and is saved again without them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from rashomon import SizeLimits
from unwash.tables.roles import MEASURED

Node = dict[str, Any]


def _added(node: Node) -> Node:
    """What format 2 adds to a part of a result, which is known by a key of its own.

    Every detector was a KL, and the measure was parity.
    """
    parity = {"measure": "parity", "rate": "positive"}
    by_key: dict[str, Node] = {
        "divergence": {"detector": node.get("divergence")},
        "kl": {} if isinstance(node.get("kl"), list) else {"score": node.get("kl")},
        "holdout_kl": {"holdout_score": node.get("holdout_kl"), "detector": None},
        "cut_points": {"min_group_share": 0.0, "measure": "parity", "outcome_positive": [], "where": []}
        | dict.fromkeys(MEASURED),
        "input": parity,
        "explainer_gap": parity,
        "dropped_rows": {"left_out_rows": None, "left_out_groups": []},
        "timeout": {"calibrated": False, "max_false_alarms": 0.05},
        "log_loss": {"positive_rate": None} | ({"finding": None} if "positive" in node else {}),
        "max_gap": asdict(SizeLimits()),
        "tolerance": {"explainer": None, "prove_logistic": False, **asdict(SizeLimits())},
        "feature_certificates": {"by_kind": {"logistic": node.get("single")}, "four_fifths": None}
        | {"proved_logistic": node.get("proved_on_features"), "logistic_certificates": {}},
        "max_false_alarms": {"explainer": ["logistic"]},
        "score_interval": {"by_kind": {"logistic": node.get("rate")}},
        "verdict": {"honest_by_kind": {"logistic": node.get("honest")}, "feature_spreads": {}}
        | {"kinds_tried": ["logistic"], "scope": "any"}
        | dict.fromkeys(("cross_validated_fidelity", "remedy", "made", "durable", "columns")),
        "runs": {"proofs": None},
    }
    return {name: value for key, added in by_key.items() if key in node for name, value in added.items()}


def to_newest(content: Node) -> Node:
    newest = _rewritten(content, lambda node: node | _added(node))
    with suppress(KeyError, TypeError):  # it is no benchmark, or is malformed, which the reader will say
        for run in newest["runs"]:
            run["detector"] = newest["settings"]["detector"]
    return newest


def to_first(content: Node) -> Node:
    return _rewritten(content, lambda node: {key: value for key, value in node.items() if key not in _added(node)})


def _rewritten(value: Any, change: Callable[[Node], Node]) -> Any:
    if isinstance(value, dict):
        return change({key: _rewritten(item, change) for key, item in value.items()})
    return [_rewritten(item, change) for item in value] if isinstance(value, list) else value
