import numpy as np
import pytest

import wearsift
from wearsift.detectors.deep.read.network import QNetwork
from wearsift.networks.autoencoder import Autoencoder
from wearsift.networks.dense import DenseNetwork


def test_each_bias_follows_its_matrix_and_both_are_padded():
    named = DenseNetwork((5, 2, 1), np.arange(56, dtype=np.float32)).named(["in", "out"])
    assert {name: view.tolist() for name, view in named.items()} == {
        "in.weight": [[0, 1, 2, 3, 4], [8, 9, 10, 11, 12]],
        "in.bias": [32, 33],
        "out.weight": [[36, 37]],
        "out.bias": [52],
    }


@pytest.mark.parametrize(("bias", "drawn"), [(True, 15), (False, 12)])
def test_fresh_weights_leave_the_padding_zero(bias, drawn):
    network = DenseNetwork.fresh((5, 2, 1), "torch", np.random.default_rng(0), bias)
    assert np.count_nonzero(network.weights) == drawn


@pytest.mark.parametrize(
    ("kind", "widths"),
    [(Autoencoder, (4, 2, 9)), (Autoencoder, (4, 2, 4, 4)), (QNetwork, (4, 128, 2, 2))],
)
def test_a_file_with_layers_that_the_compiled_code_does_not_expect_is_refused(
    kind, widths, tmp_path
):
    wearsift.save(kind.fresh(widths, "torch", np.random.default_rng(0)), tmp_path / "model")
    with pytest.raises(wearsift.InputError, match="do not fit"):
        wearsift.load(tmp_path / "model")
