"""The layers of `bss_cli.core.models.convnet` in torch, and the loop that trains a network built on them."""

import pickle
from argparse import ArgumentParser, RawTextHelpFormatter
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, relu
from tqdm import tqdm

from bss_cli.core.models.convnet import BANDS, DILATIONS, MIXED

CROP = 96  # frames, a multiple of every dilation
WARM_UP = 100  # steps
T = TypeVar("T")


def drawn(inputs: int, outputs: int, scale: float = 1) -> Tensor:
    return torch.randn(inputs, outputs) * scale / inputs**0.5


class ConvNet(nn.Module):
    """Its weights have the names and shapes of those that ship. `ends` are those of the first and last layers."""

    def __init__(self, channels: int, squeezed: int, ends: dict[str, Tensor]) -> None:
        super().__init__()
        w = ends | {"position": torch.zeros(BANDS, channels)}
        for k in range(len(DILATIONS)):
            w |= {f"across{k}": drawn(3 * channels, channels), f"along{k}": drawn(3 * channels, channels, 0.5)}
            w[f"bias{k}"] = torch.zeros(channels)
        for k in MIXED:
            w |= {f"squeeze{k}": drawn(channels, squeezed), f"expand{k}": drawn(squeezed, channels, 0.5)}
            w[f"mix{k}"] = drawn(BANDS, BANDS)
        self.w = nn.ParameterDict(w)
        self.inner = [name for name, value in w.items() if value.any()]  # the rest start at zero

    def weights(self, like: Tensor) -> dict[str, Tensor]:
        return {name: value.to(like.dtype) for name, value in self.w.items()}

    def load(self, path: Path) -> None:
        with np.load(path) as stored:
            self.w.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored.files})

    def save(self, path: Path) -> None:
        np.savez(path, **{name: value.detach().numpy().astype(np.float16) for name, value in self.w.items()})


def blocks(h: Tensor, w: dict[str, Tensor]) -> Tensor:
    """For a batch, `(items, frames, BANDS, channels)`."""
    h = h + w["position"]
    for k, (across, along) in enumerate(DILATIONS):
        first, second = (w[f"{name}{k}"].unflatten(0, (3, -1)).permute(2, 1, 0) for name in ("across", "along"))
        inner = conv2d(
            relu(h).movedim(3, 1), first[:, :, None], w[f"bias{k}"], padding=(0, across), dilation=(1, across)
        )
        # Folding the frames dilates them. Torch's own dilation gives NaN gradients here in bfloat16.
        inner = inner.relu_().movedim(1, 3).reshape(len(h), -1, along * BANDS, h.shape[3]).movedim(3, 1)
        h = h + conv2d(inner, second[..., None], padding=(1, 0)).movedim(1, 3).reshape(h.shape)
        if k in MIXED:
            h = h + relu(relu(h @ w[f"squeeze{k}"]).mT.contiguous() @ w[f"mix{k}"].T).mT @ w[f"expand{k}"]
    return relu(h)


def train(model: ConvNet, losses: Callable[[], dict[str, Tensor]], steps: int, rate: float, path: Path) -> None:
    """Lowers the sum of the `losses` of one batch after another: by Muon for the inner matrices, and else by Adam."""
    torch.set_flush_denormal(True)
    inner, rest = ([w for name, w in model.w.items() if (name in model.inner) == wanted] for wanted in (True, False))
    optimisers = (
        torch.optim.Muon(inner, rate, weight_decay=0.03),
        torch.optim.AdamW(rest, 0.4 * rate, betas=(0.9, 0.98), weight_decay=0.02),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / WARM_UP, 1 - step / steps))
        for each in optimisers
    ]
    recent = deque[list[float]](maxlen=500)
    for step in (bar := tqdm(range(1, steps + 1), "training", mininterval=30)):
        model.zero_grad()
        terms = losses()
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.step()
        recent.append([term.item() for term in terms.values()])
        bar.set_postfix(dict(zip(terms, np.mean(recent, 0), strict=True)), refresh=False)
        if step % 500 == 0 or step == steps:
            model.save(path)


def arguments(description: str | None, *, scenes: int, steps: int, rate: float, output: Path) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, nargs="+", help="folders of clean speech")
    parser.add_argument("--scenes", type=int, default=scenes, help="recordings to simulate")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--rate", type=float, default=rate, help="the highest learning rate")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the examples for another run")
    faster = "faster, on a processor that has it"
    parser.add_argument(
        "--bfloat16", dest="precision", action="store_const", const=torch.bfloat16, default=torch.float32, help=faster
    )
    parser.add_argument("--output", type=Path, default=output)
    return parser


def gathered(examples: Callable[[int], list[T]], scenes: int, cache: Path | None) -> list[T]:
    """The examples of the first so many seeds, made with as many processes as torch has threads."""
    with ProcessPoolExecutor(torch.get_num_threads()) as pool:
        made = pool.map(partial(_cached, examples, cache), range(scenes))
        return [example for scene in tqdm(made, "mixing", scenes, mininterval=30) for example in scene]


def _cached(examples: Callable[[int], list[T]], cache: Path | None, seed: int) -> list[T]:
    if cache is None:
        return examples(seed)
    if not (path := cache / f"{seed}.pkl").exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(examples(seed)))
    return pickle.loads(path.read_bytes())
