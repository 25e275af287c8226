import copy

import pytest
import torch
from torch import nn

from mainloc_core.tagging import precision
from mainloc_core.tagging.precision import EightBitLinear, in_fastest_precision

pytestmark = pytest.mark.skipif(not precision._cpu_has("avx2"), reason="8 bits are used on x86")


def error_of(found, wanted):
    return ((found.float() - wanted).norm(dim=-1) / wanted.norm(dim=-1)).max()


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Linear(64, 48).requires_grad_(False)


def test_a_token_is_not_blurred_by_another_that_is_far_larger(layer):
    rows = torch.randn(2, 5, 64)
    rows[0, 0] *= 10_000
    assert error_of(EightBitLinear(layer)(rows), layer(rows)) < 0.03


def test_a_token_far_from_zero_keeps_its_detail(layer):
    rows, eight_bit = torch.randn(5, 64), EightBitLinear(layer)
    detail = eight_bit(rows + 100) - eight_bit(torch.full((5, 64), 100.0))
    assert error_of(detail, rows @ layer.weight.T) < 0.03


def test_the_largest_products_do_not_overflow_and_zeros_do_not_divide(layer):
    layer.weight[0], layer.weight[1] = 1, 0
    rows = torch.tensor([[0.0] + 63 * [1.0], 64 * [0.0]])
    torch.testing.assert_close(EightBitLinear(layer)(rows), layer(rows), atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("instructions", "dtype", "is_eight_bit"),
    [
        ([], torch.float32, False),
        (["avx2"], torch.float32, True),
        (["avx2", "amx_tile"], torch.bfloat16, False),
    ],
)
def test_every_kind_of_cpu_gives_the_same_states(
    monkeypatch, layer, instructions, dtype, is_eight_bit
):
    monkeypatch.setattr(precision, "_cpu_has", instructions.__contains__)
    fast = in_fastest_precision(nn.Sequential(copy.deepcopy(layer)), torch.device("cpu"))
    rows = torch.randn(5, 64)
    assert error_of(fast(rows.to(dtype)), layer(rows)) < 0.03
    assert isinstance(fast[0], EightBitLinear) == is_eight_bit
