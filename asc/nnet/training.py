"""The training loop."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from asc.base.arrays import Array
from asc.base.device import Device
from asc.base.errors import AscError
from asc.base.files import checkpoint_folder
from asc.base.progress import log, note, track
from asc.base.seeds import derive_seed
from asc.base.state import children, flatten, read_arrays, restore, write_arrays
from asc.nnet.network import Network
from asc.nnet.optimizers import Sgd

#: Inputs, and their classes or their probabilities of each class.
Batch = tuple[torch.Tensor, torch.Tensor]

SECONDS_BETWEEN_CHECKPOINTS = 30.0
_CURVE_POINTS = 40


@dataclass(frozen=True)
class TrainingPlan:
    """How one network is trained. Each epoch has its own seed, so it can resume at any."""

    steps: list[int]  # of each epoch
    batches: Callable[[int, np.random.Generator], Iterable[Batch]]  # so many, for an epoch
    optimizer: Callable[[nn.Module], Sgd]
    rate: Callable[[int, float], float]  # from the epoch and the finished share of all steps
    #: With this, the epoch that it scores highest is kept.
    validate: Callable[[Network], float] | None = None


def one_cycle(peak: float, warm_up: float = 0.1) -> Callable[[int, float], float]:
    def rate(_: int, done: float) -> float:
        if done < warm_up:
            return peak * (0.04 + 0.96 * done / warm_up)
        return peak * (1 + math.cos(math.pi * (done - warm_up) / (1 - warm_up))) / 2

    return rate


def fit(build: Callable[[], nn.Module], plan: TrainingPlan, device: Device, seed: int) -> Network:
    """The network's first output is its logits. The caller's random numbers stay as they were."""
    with torch.random.fork_rng([device.place] if device.place.type == "cuda" else []):
        return _fit(build, plan, device, seed)


def _fit(build: Callable[[], nn.Module], plan: TrainingPlan, device: Device, seed: int) -> Network:
    torch.manual_seed(seed)
    module = build()
    folder = checkpoint_folder.get()
    checkpoint = folder and folder / f"{seed}.safetensors"
    progress = _Progress([], [], Network.of(module))  # so one that can't be stored fails now
    optimizer = plan.optimizer(module.to(device.place))
    if checkpoint and checkpoint.exists():
        progress = _resume(read_arrays(checkpoint), module, optimizer)
        log.info("resuming after epoch %d", len(progress.scores))

    total, first = sum(plan.steps), len(progress.scores)
    done, saved = sum(plan.steps[:first]), time.monotonic()
    ticks = track(range(total - done), total - done, "batches")
    for epoch in range(first, len(plan.steps)):
        epoch_seed = derive_seed(seed, epoch)
        torch.manual_seed(epoch_seed)
        # One block: a small tensor kept from each step would pin the freed memory around it.
        losses = torch.zeros(plan.steps[epoch], device=device.place)
        batches = plan.batches(plan.steps[epoch], np.random.default_rng(epoch_seed))
        for step, (inputs, targets) in enumerate(batches):
            with device.autocast():
                outputs = module(inputs)
            logits = outputs[0] if isinstance(outputs, tuple) else outputs
            loss = nn.functional.cross_entropy(logits.float(), targets.to(device.place))
            module.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            with torch.no_grad():
                optimizer.step(plan.rate(epoch, done / total))
            losses[step] = loss.detach()
            done += 1
            next(ticks, None)
        _end_epoch(progress, losses.cpu(), module, plan)
        if checkpoint and time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            write_arrays(checkpoint, _state(progress, module, optimizer), at_once=True)
            saved = time.monotonic()

    for value in progress.losses:
        note("training loss", value)
    for score in progress.scores if plan.validate else ():
        note("validation accuracy", score)
    return progress.best if plan.validate else Network.of(module)


@dataclass
class _Progress:
    losses: list[float]
    scores: list[float]  # of each finished epoch
    best: Network


def _end_epoch(
    progress: _Progress, losses: torch.Tensor, module: nn.Module, plan: TrainingPlan
) -> None:
    if not losses.isfinite().all():
        raise AscError("training diverged: its loss is no longer finite. Lower the learning rate.")
    points = min(len(losses), math.ceil(_CURVE_POINTS / len(plan.steps)))
    progress.losses += [part.mean().item() for part in losses.tensor_split(points)]
    score = 0.0
    if plan.validate:
        now = Network.of(module)
        score = plan.validate(now)
        if score >= max(progress.scores, default=score):
            progress.best = now
    progress.scores.append(score)
    log.info("epoch %d: loss %.4f", len(progress.scores), losses.mean().item())


def _state(progress: _Progress, module: nn.Module, optimizer: Sgd) -> dict[str, Array]:
    tensors = [*module.state_dict().values(), *optimizer.state]
    return flatten({"progress": progress, "tensors": [one.cpu().numpy() for one in tensors]})


def _resume(arrays: dict[str, Array], module: nn.Module, optimizer: Sgd) -> _Progress:
    parts = children(arrays)
    for number, tensor in enumerate([*module.state_dict().values(), *optimizer.state]):
        tensor.copy_(torch.tensor(parts["tensors"][str(number)]))
    return restore(_Progress, parts["progress"])
