"""`bss_cli.core.models.tdnn` in torch, for a batch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bss_cli.core.kernels.arrays import Array


class Tdnn(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, dilations: Sequence[int]) -> None:
        super().__init__()
        sizes, self._dilations = [inputs] + [width] * (len(dilations) - 1), dilations
        self.layers, self.out = nn.ModuleList(nn.Linear(3 * n, width) for n in sizes), nn.Linear(width, outputs)

    def forward(self, h: Tensor) -> Tensor:
        for layer, dilation in zip(self.layers, self._dilations, strict=True):
            padded = functional.pad(h, (0, 0, dilation, dilation))
            h = layer(torch.cat([padded[:, : h.shape[1]], h, padded[:, 2 * dilation :]], 2)).relu()
        return self.out(h).float()

    def weights(self) -> dict[str, Array]:
        named = {"out": self.out.weight.T, "out_bias": self.out.bias}
        for k, layer in enumerate(self.layers):
            named |= {f"taps{k}": layer.weight.T, f"bias{k}": layer.bias}
        return {name: value.detach().numpy() for name, value in named.items()}

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{name: value.astype(np.float16) for name, value in self.weights().items()})
