import math

import numpy as np
import pytest

from rashomon.compiling import compiled
from rashomon.sums import add_unordered, isolated_array


@compiled
def copy_and_add(source, target):
    total = 0.0
    for at in range(len(source)):
        target[at] = source[at]
        total += source[at]
    return total


@compiled
def copy_apart_and_add(source):
    total, target = 0.0, isolated_array(len(source))
    for at in range(len(source)):
        target[at] = source[at]
        total = add_unordered(total, source[at])
    return total, target


def test_a_compiled_sum_does_not_depend_on_how_near_its_arrays_lie():
    memory = np.random.default_rng(0).normal(size=2000)
    for size in range(1, 70):
        source = memory[:size]
        for start in (size, 1000):
            assert copy_and_add(source, memory[start : start + size]) == source.cumsum()[-1]


def test_a_quick_sum_is_right_and_the_same_for_any_copy_of_its_terms():
    terms = np.random.default_rng(0).normal(size=70)
    for size in range(70):
        copies = [terms[:size].copy() for _ in range(20)]
        (total,) = {copy_apart_and_add(copy)[0] for copy in copies}
        assert total == pytest.approx(math.fsum(terms[:size]), abs=1e-13)
        assert copy_apart_and_add(copies[0])[1].tolist() == terms[:size].tolist()
