import numpy as np
import pytest

from detect.arrays import BLOCK, columns_of, write_columns


@pytest.mark.parametrize("shape", [(1, 1), (BLOCK, 16), (2 * BLOCK + 1, 35)])
def test_columns_go_into_a_matrix_in_any_order_and_come_out_unchanged(shape):
    rng = np.random.default_rng(0)
    truth, matrix = rng.random(shape), np.zeros(shape)
    write_columns(matrix, ((at, truth[:, at]) for at in rng.permutation(shape[1])))
    assert np.array_equal(matrix, truth)
    assert np.array_equal([column.copy() for column in columns_of(matrix)], truth.T)
