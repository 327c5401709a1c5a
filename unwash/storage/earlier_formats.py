"""Results of formats 1 and 2. One is given the newer fields as it is loaded, and is saved again without them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from rashomon import SizeLimits
from unwash.tables.columns.favourable import is_favourable
from unwash.tables.options import MEASURED

Node = dict[str, Any]
USERS_KEYS = ("feature_spreads", "reading")  # these parts are keyed by columns' names, which could be any of ours


def _added_by_2(node: Node) -> Node:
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


def _added_by_3(node: Node) -> Node:
    """The same for format 3. Nothing was judged by pairs, and each certificate had the line of every comparison."""
    by_pairs: Node = {"pair": None, "pair_certificates": []}
    by_key: dict[str, Node] = {
        "features": {"favourable": _was_favourable(node), "ratio_interval": None} if "settings" in node else {},
        "positive_rate": {} if "strategy" in node else {"pair": None},
        "finding": {"min_fidelity": None, "within_budget": None},
        "hidden_interval": {"black_box_ratio_interval": None, "explainer_ratio_interval": None}
        | {"pairs": [], "within_noise": None},
        "flagged": {"pair": None} if "violation" in node else {"rate": None},
        "ratios": {"comparison": None},
        "score_interval": {"cautious_rate": node.get("rate"), "copy_passes": None},
        "hidden_reached": by_pairs | {"fairest": None},
        "verdict": by_pairs,
    }
    return {name: value for key, added in by_key.items() if key in node for name, value in added.items()}


def _was_favourable(result: Node) -> bool:
    try:
        return is_favourable(result["settings"]["decision"], result["positive"], result["settings"]["positive"])
    except (AttributeError, KeyError, TypeError):  # it is malformed, which the reader will say
        return False


ADDED = {2: _added_by_2, 3: _added_by_3}


def to_newest(content: Node) -> Node:
    for added in (added for newer, added in ADDED.items() if newer > content["format"]):
        content = _rewritten(content, added, adding=True)
    with suppress(KeyError, TypeError):  # it is no benchmark, or is malformed, which the reader will say
        for run in content["runs"] if content["format"] == 1 else ():
            run["detector"] = content["settings"]["detector"]
    return content


def to_format(content: Node, earlier: int) -> Node:
    """Without all that was added after that format."""
    for added in (added for newer, added in reversed(ADDED.items()) if newer > earlier):
        content = _rewritten(content, added, adding=False)
    return content


def _rewritten(value: Any, added: Callable[[Node], Node], *, adding: bool) -> Any:
    if isinstance(value, list):
        return [_rewritten(item, added, adding=adding) for item in value]
    if not isinstance(value, dict):
        return value
    node = {key: item if key in USERS_KEYS else _rewritten(item, added, adding=adding) for key, item in value.items()}
    fields = added(node)
    return node | fields if adding else {key: item for key, item in node.items() if key not in fields}
