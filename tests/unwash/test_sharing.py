import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import loans
from unwash.commands import steps
from unwash.datasets.synthetic import example


def test_the_example_in_the_package_is_the_one_that_is_made():
    made = unwash.datasets.synthetic_lending()
    pd.testing.assert_frame_equal(example()[1], made, check_exact=True, check_dtype=False)


@pytest.mark.parametrize(
    ("arrange", "shared"),
    [(np.ascontiguousarray, True), (np.asfortranarray, False), (lambda X: X[:, ::-1].copy()[:, ::-1], False)],
)
def test_a_plain_array_is_not_copied_and_gives_what_a_frame_does(arrange, shared, monkeypatch):
    table, seen, start = loans(300), [], steps.start_search
    X = arrange(np.column_stack([table["income"], np.random.default_rng(0).normal(size=(300, 2))]))
    monkeypatch.setattr(
        steps, "start_search", lambda audit, *rest, **named: seen.append(audit.suing.X) or start(audit, *rest, **named)
    )
    results = [
        unwash.gap_range(given, table["approved"].to_numpy(), sensitive_features=table["sex"].to_numpy(), deltas=0.05)
        for given in (X, pd.DataFrame(X, columns=["x0", "x1", "x2"]))
    ]
    assert results[0].to_dict()["cells"] == results[1].to_dict()["cells"]
    assert np.shares_memory(seen[0], X) == shared and seen[0].flags.writeable != shared and X.flags.writeable
