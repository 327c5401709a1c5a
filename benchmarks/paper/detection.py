"""How well the score tells fairwashed explainers from honest ones."""

import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks.paper.experiments import DIVERGENCES

TASK = ["dataset", "black_box", "seed"]
CAUGHT = (0.05, 0.5)


def thresholds(scores: pd.DataFrame) -> pd.DataFrame:
    """For each task, the least score of any explainer made to hide the share. Any lower delta catches them all."""
    rows = []
    for key, series in scores.groupby([*TASK, "explainer"]):
        for divergence in DIVERGENCES:
            for share in CAUGHT:
                least = series.loc[series["share"] >= share, divergence].min()
                honest = series.loc[series["share"] == 0, divergence].item()
                rows.append([*key, divergence, share, least, honest >= least])
    return pd.DataFrame(rows, columns=[*TASK, "explainer", "divergence", "share", "threshold", "flags_honest"])


def roc(scores: pd.DataFrame) -> pd.DataFrame:
    """One curve for each data set, divergence and share, over its black boxes, seeds and kinds of explainer."""
    curves = []
    for dataset, dataset_scores in scores.groupby("dataset"):
        for share in CAUGHT:
            both = dataset_scores[(dataset_scores["share"] == 0) | (dataset_scores["share"] >= share)]
            for divergence in DIVERGENCES:
                washed = both["share"] > 0
                score = both[divergence].clip(upper=1e6)
                false_alarms, caught, deltas = roc_curve(washed, score)
                curve = pd.DataFrame({"false_alarms": false_alarms, "caught": caught, "delta": deltas})
                curves.append(
                    curve.assign(dataset=dataset, share=share, divergence=divergence, auc=roc_auc_score(washed, score))
                )
    return pd.concat(curves)
