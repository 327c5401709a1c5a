"""Rounding may weaken a proof, and never strengthen it. The truth here is worked out in fractions."""

from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import unwash
from detect.detectors import DETECTORS
from rashomon.master.prices import Prices
from rashomon.problem.distinct_rows import merge_rows
from rashomon.problem.goal import Budget, Constraints, Goal
from rashomon.problem.suing_set import SuingSet
from rashomon.problem.whitening import whiten
from rashomon.proofs.certificates import MAX_MARGIN, Cut, certify
from rashomon.proofs.cuts import balanced_cut
from rashomon.proofs.span import find_span
from tests.helpers import figures, numbered, save_bare

DIGITS = Context(prec=60)
fractions = np.vectorize(Fraction, otypes=[object])


def decimals(values):
    """The numbers that a file would hold."""
    return np.array([Fraction(repr(float(value))) for value in values])


def log(value):
    return Fraction(DIGITS.ln(DIGITS.divide(Decimal(value.numerator), Decimal(value.denominator))))


def clean_table(rng, rows=160):
    group = np.arange(rows) % 2
    a, b = np.round(rng.normal(0.9 - 0.5 * group), 2), np.round(rng.normal(size=rows), 2)
    return pd.DataFrame({"a": a, "b": b, "group": group, "y": 2 * a - 2 * b - 1 + rng.logistic(size=rows) > 0})


# Each spoils a table, and gives back the clean a and b as exact linear functions of its encoded features.


def sentinel_in_one(table, rng):
    table.loc[table.index[table["y"]][: rng.integers(1, 6)], "a"] = 10.0 ** rng.integers(2, 16) - 1
    return decimals(table["a"]), decimals(table["b"])


def sentinel_in_both(table, rng):
    table.loc[: rng.integers(8), ["a", "b"]] = rng.choice([-1, 1]) * (10.0 ** rng.integers(2, 16) - 1)
    return decimals(table["a"]), decimals(table["b"])


def marked_sentinel(table, rng):
    marked, code = table.index < rng.integers(5, 70), 10 ** int(rng.integers(2, 16)) - 1
    table["a"], table["mark"] = table["a"].mask(marked, code), np.where(marked, "unknown", "known")
    return decimals(table["a"]) - code * marked.astype(object), decimals(table["b"])


def offset(table, rng):
    origin = 17 * 10 ** int(rng.integers(2, 15))
    table["a"] += origin
    return decimals(table["a"]) - origin, decimals(table["b"])


def scales(table, rng):
    units = [Fraction(10) ** int(power) for power in rng.choice([-9, -6, 0, 7, 12, 15], 2)]
    table[["a", "b"]] *= [*map(float, units)]
    return decimals(table["a"]) / units[0], decimals(table["b"]) / units[1]


def clock_with_gaps(table, rng):
    origin, present = 17 * 10 ** int(rng.integers(6, 15)), table.index >= rng.integers(1, 30)
    table["a"] = (origin + (100 * table["a"]).round()).where(present)
    return (decimals(table["a"].fillna(0)) - origin * present.astype(object)) / 100, decimals(table["b"])


def two_clocks(table, rng):
    table["start"] = 17e11 + rng.integers(10 ** int(rng.integers(4, 13)), size=len(table))
    table["a"] = table["start"] + (100 * table["a"]).round()
    return (decimals(table["a"]) - decimals(table["start"])) / 100, decimals(table["b"])


def near_copy(table, rng):
    share = Fraction(10) ** -int(rng.integers(2, 15))
    table["b"] = table["a"] + float(share) * table["b"]
    return decimals(table["a"]), (decimals(table["b"]) - decimals(table["a"])) / share


def collinear(table, rng):
    table["sum"], table["copy"] = (table["a"] + table["b"]).round(2), (table["a"] * rng.integers(2, 9)).round(2)
    return decimals(table["a"]), decimals(table["b"])


DIRT = [sentinel_in_one, sentinel_in_both, marked_sentinel, offset, scales, clock_with_gaps, two_clocks, near_copy]


def audit_around_a_known_model(dirt, seed, *, cap, as_is=True):
    """The limits are the model's own figures, so a proof has no room to be wrong. Returns whether it ran."""
    rng = np.random.default_rng(seed)
    table = clean_table(rng)
    a, b = dirt(table, rng)
    margins, y, groups = (2 * a - 2 * b - 1).astype(float), table["y"].to_numpy(int), table["group"].to_numpy()
    _, _, score, fidelity = figures(y, groups, margins > 0, smoothing=0.5)
    loss = np.logaddexp(0, (1 - 2 * y) * margins).mean()
    budget = {"max_log_loss": loss + 1e-12} if cap else {"min_fidelity": fidelity[0]}
    options = {"sensitive_features": "group", "deltas": score[0] + 1e-12, "smoothing": 0.5, "reference": "0"}
    features = list(table.columns.drop(["y", "group"]))
    try:
        result = unwash.gap_range(table, "y", features=features, as_is=features if as_is else [], **options, **budget)
    except unwash.InputError as error:
        assert "'a'" in str(error) or "'b'" in str(error)
        return False
    (gap,), (cell,) = figures(y, numbered(result, groups), margins > 0)[0], result.cells
    for proved in (cell.proved, cell.proved_on_features):
        assert proved.low <= gap <= proved.high and proved.fairest <= abs(gap)
    if np.sqrt(np.mean(margins**2)) < 100:
        assert result.honest.log_loss <= loss + 1e-4
    assert unwash.verify(save_bare(result, f"{seed}-{cap}"), table).faults == []
    return True


@pytest.mark.parametrize("dirt", DIRT)
def test_a_known_model_is_inside_the_proof_or_the_column_is_refused(dirt):
    ran = [audit_around_a_known_model(dirt, seed, cap=seed % 4 != 3) for seed in range(12)]
    assert sum(ran) >= 3  # refusing everything would be sound too


@pytest.mark.parametrize("dirt", [sentinel_in_one, sentinel_in_both, marked_sentinel])
def test_a_code_that_is_read_as_missing_loses_no_model_from_the_proof(dirt):
    assert all(audit_around_a_known_model(dirt, seed, cap=seed % 4 != 3, as_is=False) for seed in range(8))


@pytest.mark.parametrize("seed", range(3))
def test_collinear_columns_are_never_refused_and_cost_the_proof_nothing(seed):
    assert audit_around_a_known_model(collinear, seed, cap=True)
    rng = np.random.default_rng(seed)
    table, options = clean_table(rng), {"sensitive_features": "group", "deltas": 1, "tolerance": 0.002, "loss": "log"}
    clean = unwash.gap_range(table, "y", **options).cells[0].proved
    collinear(table, rng)
    assert vars(unwash.gap_range(table, "y", **options).cells[0].proved) == pytest.approx(vars(clean), abs=1e-3)
    assert clean.high - clean.low < 0.4


def test_a_far_value_that_is_taken_as_it_is_is_refused_under_a_cap_and_noted_under_a_floor():
    table = clean_table(np.random.default_rng(0))
    table.loc[:4, ["a", "b"]] = 9_999_999_999
    options = {"sensitive_features": "group", "deltas": 0.2, "as_is": "a,b"}
    with pytest.raises(unwash.InputError, match=r"'a' holds 9999999999,.*'b' holds.*`missing="):
        unwash.gap_range(table, "y", max_log_loss=0.5, **options)
    assert "holds 9999999999" in str(unwash.gap_range(table, "y", min_fidelity=0.7, **options).notices)
    assert unwash.gap_range(table, "y", max_log_loss=0.5, missing="9999999999", **options).cells[0].single


@pytest.mark.parametrize(("origin", "ticks"), [(17 * 10**14, 5), (17 * 10**17, 25), (17 * 10**17, 3000)])
@pytest.mark.parametrize("budget", [{"max_log_loss": 0.5}, {"min_fidelity": 0.7}])
def test_clocks_whose_last_digits_decide_are_refused(origin, ticks, budget):
    table = clean_table(rng := np.random.default_rng(0))
    sent = origin + rng.integers(origin // 200, size=len(table))
    table["a"], table["b"] = sent + (ticks * (table["a"] - table["b"])).round().astype(int), sent
    with pytest.raises(unwash.InputError, match="columns 'a', 'b'"):
        unwash.gap_range(table, "y", sensitive_features="group", deltas=0.2, **budget)


@pytest.mark.parametrize("origin", [1e13, 1.7e15, 8e15, 1.7e16])
def test_a_column_that_its_offset_drowns_is_refused(origin):
    table = clean_table(np.random.default_rng(0), 400)
    with pytest.raises(unwash.InputError, match="column 'a'"):
        unwash.gap_range(table.assign(a=table["a"] + origin), "y", sensitive_features="group", deltas=0.2)


ORDINARY = {
    "close prices": lambda table, rng: rng.choice([99.99, 100, 499], 160),
    "a fee": lambda table, rng: rng.choice([0, 0.01, 500], 160),
    "two batches": lambda table, rng: rng.choice([1.7e9, 1.73e9], 160) + rng.integers(1800, size=160),
    "tiny chances": lambda table, rng: 10 ** -rng.uniform(0, 40, 160),
    "a heavy tail": lambda table, rng: rng.lognormal(5, 3, 160).round(2),
    "constant but for rounding": lambda table, rng: rng.choice([0.3, 0.1 + 0.2], 160),
    "a rounded sum": lambda table, rng: table["a"] + table["b"],
    "a huge multiple": lambda table, rng: table["a"] * 1e16,
    "a rounded third": lambda table, rng: table["a"] / 3,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_column_is_neither_refused_nor_remarked_on(name):
    table = clean_table(rng := np.random.default_rng(0))
    table["c"] = ORDINARY[name](table, rng)
    result = unwash.gap_range(table, "y", sensitive_features="group", deltas=0.2, max_log_loss=0.6)
    assert result.cells[0].single and "'c'" not in str(result.notices)


def test_a_far_date_is_named_as_it_is_written():
    table = clean_table(np.random.default_rng(0))
    table["ends"] = [f"{13 + row % 15}/01/2024" if row % 3 else "31/12/9999" for row in table.index]
    options = {"sensitive_features": "group", "deltas": 0.2, "max_log_loss": 0.6}
    with pytest.raises(unwash.InputError, match="holds 31/12/9999"):
        unwash.gap_range(table, "y", as_is="ends", **options)
    assert "Read '31/12/9999'" in str(unwash.gap_range(table, "y", **options).notices)


def exact_cut(X, y, q):
    """The constant and the slope of a cut with a chance q for each row, by its definition."""
    q, basis = fractions(q), []
    for column in [np.ones(len(y), dtype=object), *map(decimals, X.T)]:
        column = column - sum(other * Fraction(other @ column) / (other @ other) for other in basis)
        basis += [column] * bool(column.any())
    square = sum((other @ (q - y)) ** 2 / (other @ other) for other in basis) / len(y)
    imbalance = Fraction(DIGITS.sqrt(DIGITS.divide(Decimal(square.numerator), Decimal(square.denominator))))
    entropy = np.array([-sum(part * log(part) for part in (one, 1 - one) if part) for one in q])
    crossing = (log(Fraction(2)) - entropy) / len(y)
    constant = entropy.mean() + crossing[q > 0.5].sum() - int(MAX_MARGIN) * imbalance
    return constant, np.where(q > 0.5, -crossing, crossing)


def exact_value(suing, prices, constraints, point_of_row, cut):
    """The least, over one prediction a point, of the sum that `docs/proofs.md` gives."""
    y, groups, detector = suing.y, suing.groups, suing.detector
    rows, extra = len(y), Fraction(detector.smoothing)
    weights, on_fidelity = fractions(prices.gap_weights), Fraction(prices.fidelity_multiplier)
    constant = on_fidelity * (Fraction(constraints.budget.min_fidelity) - Fraction(int((y == 0).sum()), rows))
    costs = weights[groups] / np.bincount(groups)[groups].tolist() + on_fidelity * (1 - 2 * y).astype(object) / rows
    others = [group for group in range(len(weights)) if group != detector.reference]
    for other, price, ratios in zip(others, fractions(prices.score_multipliers), fractions(prices.ratios), strict=True):
        constant -= price * Fraction(constraints.delta)
        for group, factors in ((detector.reference, [1 + log(ratio) for ratio in ratios]), (other, -ratios)):
            for decision in (0, 1):
                members = (groups == group) & (y == decision)
                whole = 2 * int(members.sum()) if detector.name == "rates" else int((groups == group).sum())
                no, yes = (price * factor / (whole + 4 * extra) for factor in factors[2 * decision :][:2])
                constant += no * (int(members.sum()) + extra) + yes * extra
                costs[members] += yes - no
    if on_loss := Fraction(prices.loss_multiplier):
        constant, costs = (
            constant + on_loss * (cut[0] - Fraction(constraints.budget.max_log_loss)),
            costs + on_loss * cut[1],
        )
    return constant + sum(min(costs[point_of_row == point].sum(), 0) for point in set(point_of_row))


def doubles(rng, count, centre):
    """From the whole range of doubles, or near one size so that the terms compete, or at an edge."""
    near = np.clip(centre + rng.normal(size=count), -1074, 1023.9)
    powers = [near, near, near, rng.uniform(-1074, 1023.9, count), rng.choice([-1074, -1073, -1022, 0, 1023.9], count)]
    return 2.0 ** powers[rng.integers(5)]


@pytest.mark.parametrize(("divergence", "smoothing", "count"), [("rates", 0, 2), ("joint", 0, 2), ("rates", 0.3, 3)])
def test_no_certificate_proves_more_than_exact_arithmetic(divergence, smoothing, count):
    rng = np.random.default_rng(count)
    y, groups = np.arange(21) // count % 2, np.arange(21) % count
    X = rng.integers(3, size=(21, 2)) / 10 + [1e9, 0]
    suing = SuingSet(np.c_[X, X[:, 1] * 3], y, groups, tuple("abc")[:count], DETECTORS[divergence](1, smoothing))
    whitened = whiten(merge_rows(suing))
    span, points = find_span(whitened, 0.0), len(whitened.Z)
    chances = [balanced_cut(whitened, span, rng.normal(size=points)).q for _ in range(3)]
    chances += [np.minimum(doubles(rng, points, -2), 1), span.positives / span.rows]
    cuts = [(Cut.at(span, q), exact_cut(suing.X, y, q[whitened.point_of_row])) for q in chances]
    seen = dict.fromkeys(("refused", "empty", "tight"), 0)
    for _ in range(500):
        size = rng.choice([-1074, -1070, -1060, -1022, -500, -30, 0, 0, 0, 30, 500, 960])
        multipliers = doubles(rng, count + 1, size) * (rng.random(count + 1) < 0.7)
        objective, weights = rng.choice(["low", "high", "fairest", "nothing"]), np.zeros(count)
        weights[0] = {"low": 1, "high": -1, "fairest": doubles(rng, 1, size)[0], "nothing": 0}[objective]
        weights[1 if objective in ("low", "high") else -1] = -weights[0]
        ratios = doubles(rng, 4 * (count - 1), 0).reshape(-1, 4)
        prices = Prices(weights, multipliers[2:], ratios, *map(float, multipliers[:2]))
        constraints = Constraints(
            float(min(doubles(rng, 1, -4)[0], 1000)), Budget(float(rng.choice([0.6, 0.9, 1])), rng.random())
        )
        scope = "features" if prices.loss_multiplier or rng.random() < 0.5 else "any"
        cut, exact = cuts[rng.integers(len(cuts))]
        try:
            bound = certify(whitened, prices, scope, cut).bound(Goal(objective, constraints))
        except ValueError:
            seen["refused"] += 1
            continue
        value = exact_value(
            suing, prices, constraints, whitened.point_of_row if scope == "features" else np.arange(21), exact
        )
        if objective == "nothing":
            assert bound == -np.inf or value > 0
            seen["empty"] += bound == np.inf
        else:
            truth = max(value / Fraction(weights[0]), 0) if objective == "fairest" else value
            assert bound <= truth
            seen["tight"] += bound > truth - Fraction(1, 10**9)
    assert min(seen.values()) > 5 and seen["refused"] < 250, seen
