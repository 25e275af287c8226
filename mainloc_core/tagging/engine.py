"""Where a tagging network's batches are run: in this process, or in one that holds the GPU."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from mainloc_core.arrays import Ints
from mainloc_core.tagging.folded import FoldedWindow
from mainloc_core.tagging.network import Inputs, TaggerNetwork
from mainloc_core.tagging.reader import Passages


class Work(NamedTuple):
    """One batch, as plain arrays. The step says what is wanted.

    tags: the best tag of every character.
    states: the encoder's states at `rows`, which count characters row after row.
    centres: the window encoder's state in the middle of each row.
    """

    step: Literal["tags", "states", "centres"]
    columns: dict[str, Ints]  # [sentences, length], by their names in `Inputs`
    rows: Ints = np.zeros(0, dtype=np.int64)


class Engine(Protocol):
    device: str

    def run(self, work: Work | Passages) -> np.ndarray:
        """Raises torch.OutOfMemoryError if the batch is too large for the device."""


class LocalEngine:
    def __init__(self, network: TaggerNetwork, device: str) -> None:
        self.device, self._device = device, torch.device(device)
        self._network = network.to(self._device)
        can_fold = network.is_fixed and network.config.encoder == "window" and network.bigrams
        self._folded = FoldedWindow(self._network) if can_fold else None

    def run(self, work: Work | Passages) -> np.ndarray:
        on_gpu = self._device.type == "cuda"
        with torch.no_grad(), torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            found = self._network.read(work) if isinstance(work, Passages) else self._step(work)
        return found.cpu().numpy()

    def _step(self, work: Work) -> Tensor:
        network, inputs = self._network, Inputs.of(work.columns, self._device)
        match work.step:
            case "tags":
                return network.decode(network(inputs), inputs.mask).to(torch.int16)
            case "states":
                rows = torch.from_numpy(work.rows).to(self._device)
                return network.encode(inputs).flatten(0, 1).index_select(0, rows).float()
            case "centres":
                return (self._folded or network.encode_centres)(inputs.characters).float()


# A worker whose GPU is held by another process sets this. It is given the model's location.
remote_engine: Callable[[str], Engine] | None = None
