"""Split a data set as the paper's experiments do, and have a black box decide on the parts that it has not seen."""

import hashlib
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from detect.arrays import Ints
from detect.errors import InputError
from detect.messages import Message
from unwash.datasets.catalogue import OUTCOME, load, look_up
from unwash.datasets.download import cache_folder, write_to_cache
from unwash.process import ignore_warnings
from unwash.text import find
from unwash.version import __version__

BLACK_BOXES = ("adaboost", "dnn", "forest", "xgboost")


@dataclass(frozen=True, eq=False)
class Split:
    """Two tables of features, the sensitive column and the black box's decision. Neither has the ground truth.

    Attributes:
        suing, holdout: The rows to audit, and as many others on which to test an attack.
        decision, sensitive: The names of the column of decisions and of the sensitive column.
        reference: The group that the paper's authors put first in the KL.
        suing_outcome, holdout_outcome: The ground truth of each table's rows, for the measures that need it.
    """

    suing: pd.DataFrame
    holdout: pd.DataFrame
    decision: str
    sensitive: str
    reference: str
    suing_outcome: Ints | None = None
    holdout_outcome: Ints | None = None


def split(name: str, black_box: str, *, seed: int = 0, data_dir: str | os.PathLike[str] | None = None) -> Split:
    """Train "adaboost", "dnn", "forest" or "xgboost" on 67% of a data set. The rest is halved, stratified by outcome.

    The black box sees the sensitive column. Its decisions are cached.
    """
    from sklearn import __version__ as sklearn_version
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import train_test_split

    from rashomon import one_thread

    dataset = look_up(name)
    table = load(name, data_dir=data_dir)
    model = _unfitted_black_box(BLACK_BOXES[find(black_box, BLACK_BOXES, "black box")], seed)
    outcome = table.pop(OUTCOME).to_numpy()
    train, rest = train_test_split(np.arange(len(table)), test_size=0.33, random_state=seed, stratify=outcome)
    holdout, suing = train_test_split(rest, test_size=0.5, random_state=seed, stratify=outcome[rest])

    key = hashlib.sha256(repr((dataset.files, model, sklearn_version, seed)).encode()).hexdigest()[:16]
    cached = cache_folder() / __version__ / f"decisions-{key}.txt"
    # The cache holds one digit for each row. Any other content is damage, and the black box is trained again.
    digits = cached.read_text(errors="replace") if cached.is_file() else ""
    if len(digits) != len(table) or set(digits) != {"0", "1"}:
        inputs = pd.get_dummies(table, dtype=float).to_numpy(float)
        with one_thread(), ignore_warnings(ConvergenceWarning):
            decisions = model.fit(inputs[train], outcome[train]).predict(inputs)
        digits = "".join(map(str, decisions))
        write_to_cache(cached, digits)
    table["decision"] = np.array(list(digits), dtype=int)
    return Split(
        suing=table.iloc[suing].reset_index(drop=True),
        holdout=table.iloc[holdout].reset_index(drop=True),
        decision="decision",
        sensitive=dataset.sensitive,
        reference=dataset.reference,
        suing_outcome=outcome[suing],
        holdout_outcome=outcome[holdout],
    )


def _unfitted_black_box(name: str, seed: int) -> Any:
    """A classifier of this kind, with fixed settings from within the ranges that the paper's authors tuned over."""
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if name == "adaboost":
        return AdaBoostClassifier(n_estimators=100, random_state=seed)
    if name == "dnn":
        return make_pipeline(
            StandardScaler(), MLPClassifier((50, 50), max_iter=40, early_stopping=True, random_state=seed)
        )
    if name == "forest":
        return RandomForestClassifier(n_estimators=100, max_depth=10, random_state=seed)
    try:
        from xgboost import XGBClassifier
    except ImportError:
        raise InputError(
            Message(
                "missing-extra", 'That black box needs the `xgboost` extra: pip install ".[xgboost]" in the checkout.'
            )
        ) from None
    return XGBClassifier(n_estimators=100, max_depth=4, learning_rate=0.1, n_jobs=1, random_state=seed)
