import numpy as np
import pytest

from tenfill import arrays, threads


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("shape", [(3, 5, 60, 7), (9, 4, 3, 50)], ids=str)
def test_a_product_in_pieces_is_the_whole_one_on_any_number_of_threads(made, shape, axis, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK", 500)
    x, matrix, products = made.noise(shape), made.noise((6, shape[axis]), complex), []
    for count in (1, 3):
        with threads.workers(count):
            products.append(arrays.mode_product(x, matrix, axis))
    np.testing.assert_allclose(products[0], np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis))
    np.testing.assert_array_equal(*products)
