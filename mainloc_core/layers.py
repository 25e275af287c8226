"""Small torch idioms that the tagger and the ranker share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_BLOCK, _ROW_STEP, _MOST_ROWS = 64, 128, 4096  # each shape is compiled, so there are few


class Dense(nn.Linear):
    """Served on a CPU as a convolution over whole blocks, so a row rounds alike in any batch.

    Dilation does nothing to a kernel of one, but makes torch choose oneDNN. That uses AVX-512 on
    AMD's processors too, where torch's matrix products do not.
    """

    def forward(self, rows: Tensor) -> Tensor:
        if torch.is_grad_enabled() or rows.device.type != "cpu":
            return super().forward(rows)
        return torch.cat([self._convolved(part) for part in rows.split(_MOST_ROWS)])

    def _convolved(self, rows: Tensor) -> Tensor:
        spare = -len(rows) % _ROW_STEP if len(rows) else _ROW_STEP
        padded = functional.pad(rows, (0, 0, 0, spare)) if spare else rows
        blocks = padded.contiguous().view(-1, _BLOCK, 1, self.in_features).permute(0, 3, 1, 2)
        result = functional.conv2d(blocks, self.weight[:, :, None, None], self.bias, dilation=2)
        return result.permute(0, 2, 3, 1).flatten(0, 2)[: len(rows)]


def dropped(values: Tensor, share: float, training: bool) -> Tensor:
    """Dropout. torch's own draws its mask several times more slowly on a CPU."""
    if not training:
        return values
    kept = torch.rand_like(values, dtype=torch.float32) >= share
    return values * (kept.to(values.dtype) / (1 - share))
