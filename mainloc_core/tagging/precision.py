"""Put a fixed BERT into the fastest precision that its device has."""

from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def in_fastest_precision(bert: Network, device: torch.device) -> Network:
    if device.type == "cuda":
        return bert.half()
    if _cpu_has("amx_tile"):  # its matrix unit is built for bfloat16, which loses less than 8 bits
        return bert.bfloat16()
    if _cpu_has("avx2") and torch.backends.mkldnn.is_available():
        for name, layer in list(bert.named_modules()):
            if isinstance(layer, nn.Linear):
                bert.set_submodule(name, EightBitLinear(layer))
    return bert


def has_bfloat16(device: torch.device) -> bool:
    """Elsewhere it is emulated, and eight times slower than float32."""
    return device.type == "cuda" or _cpu_has("avx512_bf16")


def _cpu_has(instructions: str) -> bool:
    return getattr(torch.cpu, f"_is_{instructions}_supported", bool)()


class EightBitLinear(nn.Module):
    """Each token is rounded within its own range. One for all would lose much to outliers."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, self.bias = layer.weight.data, layer.bias.data
        self.scales = weight.abs().amax(dim=1).clamp_min(1e-8) / 127
        rounded = (weight / self.scales[:, None]).round()
        self.sums = rounded.sum(dim=1) * self.scales
        self.packed = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        # Without VNNI, pairs of products are added in 16 bits, and the eighth would overflow them.
        self.steps = 255 if _cpu_has("vnni") else 127

    def forward(self, rows: Tensor) -> Tensor:
        least = rows.amin(dim=-1, keepdim=True)
        step = (rows.amax(dim=-1, keepdim=True) - least).clamp_min(1e-6) / self.steps
        rounded = (rows - (least - step / 2)).div_(step).to(torch.uint8)
        product = self._times_weight(rounded)
        torch.addcmul(self.bias, product, step, out=product)
        return product.addcmul_(least, self.sums)

    def _times_weight(self, rounded: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            *(rounded, 1.0, 0),
            *(self.packed, self.scales, self.zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),  # a plain result, with nothing done after
        )
