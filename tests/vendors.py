"""Made-up applicants, and vendors whose truth is known by construction."""

import numpy as np
import pandas as pd

ROLES = {"decisions": "approved", "sensitive_features": "group"}
FLAGS = ["--decision", "approved", "--sensitive", "group"]


def applicants(sizes=(1500, 1000), seed=0, penalty=0.0):
    """Each group earns less than the one before. The black box reads a noisy `score`, which is no column."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = len(group)
    table = pd.DataFrame(
        {
            "income": rng.normal(55 - 9 * group / max(len(sizes) / 3, 1), 10).round(1),
            "debt": rng.uniform(0, 1, rows).round(2),
            "region": rng.choice(["north", "south"], rows),
            "group": [f"g{number}" for number in group],
        }
    )
    score = (table["income"] - 50) / 10 - 2 * (table["debt"] - 0.5) + 0.15 * rng.normal(size=rows)
    score -= penalty * (group == 1)
    return table.assign(approved=(score > 0).astype(int)), score


def washed(table, score, shift=0.4):
    """An explainer that is kinder to the second group."""
    return (score + shift * (table["group"] == "g1") > 0).astype(int)


def slipped(decisions, share=0.01, seed=1):
    return decisions ^ (np.random.default_rng(seed).random(len(decisions)) < share)


def gap(table, answers, first="g0", second="g1"):
    rates = pd.Series(np.asarray(answers, float), table.index).groupby(table["group"]).mean()
    return rates[first] - rates[second]
