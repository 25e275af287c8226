"""Viterbi decoding for a whole batch at once, on the scores' own device."""

import torch
from torch import Tensor


def viterbi(
    scores: Tensor, mask: Tensor, opening: Tensor, moves: Tensor, closing: Tensor
) -> Tensor:
    """The best tags [sentences, length] for scores [sentences, length, tags].

    `mask` is true on a prefix of each row; tags beyond it mean nothing. `moves` is [from, to].
    """
    count, length, tag_count = scores.shape
    stay = torch.arange(tag_count, device=scores.device).expand(count, -1)
    best = opening + scores[:, 0]  # [sentences, tags]
    pointers = []
    for step in range(1, length):
        reached, previous = (best.unsqueeze(2) + moves).max(dim=1)
        alive = mask[:, step, None]
        best = torch.where(alive, reached + scores[:, step], best)
        pointers.append(torch.where(alive, previous, stay))
    path = [(best + closing).argmax(dim=1, keepdim=True)]
    for previous in reversed(pointers):
        path.append(previous.gather(1, path[-1]))
    return torch.cat(path[::-1], dim=1)
