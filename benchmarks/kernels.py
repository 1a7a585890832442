"""Each inner loop's distance from this machine's fastest matrix product, or from its bare FFT.

python benchmarks/kernels.py
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from measure import print_head, print_machine, print_row
from scipy.fft import rfft
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from asc.base.arrays import Floats
from asc.base.device import Device, choose_device
from asc.base.schema import Compute
from asc.cli.commands import keep_freed_memory
from asc.features.filterbank import Filterbank
from asc.hmm.gaussians import Gaussians
from asc.hmm.model import Hmm
from asc.hmm.sequences import Sequences
from asc.hmm.topology import ergodic
from asc.hmm.training import expectation
from asc.nnet.network import Network
from asc.nnet.optimizers import Muon, Sgd
from asc.nnet.perceptron import perceptron
from asc.nnet.resnet import ResNet
from asc.nnet.training import TrainingPlan, fit

Work = Callable[[], object]
#: A kernel's name, a run of it, and the seconds that its products or FFTs alone would take.
Kernel = tuple[str, Work, float]

FRAMES, DIM, STEPS = 1501, 60, 40
RNG = np.random.default_rng(0)


def fastest(work: Work) -> float:
    times = []
    while len(times) < 4 or sum(times[1:]) < 1:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def noise(*shape: int) -> Floats:
    return RNG.standard_normal(shape, np.float32)


def peak_flops(dtype: torch.dtype) -> float:
    square = noise(1024, 1024)
    matrix = square if dtype == torch.float32 else torch.tensor(square, dtype=dtype)
    other = matrix + 1
    return 2 * 1024**3 / fastest(lambda: matrix @ other)


def mixtures(states: int, size: int) -> Gaussians:
    count = states * size
    means, offsets = noise(count, DIM), size * np.arange(states + 1)
    return Gaussians(np.full(count, 1 / size), means, np.ones_like(means), offsets)


def numpy_kernels(peak: float) -> Iterator[Kernel]:
    bank = Filterbank(44_100, 40, 20, dither=0, window_type="hamming", num_mel_bins=40)
    samples, block = noise(220_500), noise(64, bank.fft_size)
    limit = len(bank(samples)) * fastest(lambda: rfft(block)) / len(block)
    yield "FBANK of 5 s at 44.1 kHz", partial(bank, samples), limit

    frames, flops_a_gaussian = noise(FRAMES, DIM), 2 * FRAMES * (2 * DIM + 1)
    scoring = partial(mixtures(105, 28).log_likelihoods, frames)
    yield "Likelihoods of 2940 Gaussians", scoring, 2940 * flops_a_gaussian / peak
    hmm, clips = Hmm(ergodic(7), mixtures(7, 28)), Sequences.of([frames] * 20, np.zeros(DIM))
    limit = 20 * 2 * 196 * flops_a_gaussian / peak
    yield "E-step of 196 Gaussians", partial(expectation, hmm, clips), limit


def network_kernels(device: Device, peak: float) -> Iterator[Kernel]:
    shapes = {
        "Frame network": (partial(perceptron, [1980, 512, 512, 105], "sigmoid"), (1980,), Sgd),
        "`cnn`": (partial(ResNet, 64, 105), (128, 64), partial(Muon, dtype=device.dtype)),
    }
    kind = str(device.dtype).removeprefix("torch.")
    for name, (build, shape, optimizer) in shapes.items():
        batch, clip = (256, FRAMES) if optimizer is Sgd else (32, 4)
        inputs, targets = torch.randn(batch, *shape), torch.randint(105, (batch,))
        # Under autocast, since the counter doesn't know oneDNN's float32 layers.
        with torch.autocast("cpu"), FlopCounterMode(display=False) as counter:
            outputs = build()(inputs)
            forward = counter.get_total_flops() / batch
            outputs.sum().backward()
        batches = [(inputs.to(device.dtype) if optimizer is Sgd else inputs, targets)] * STEPS
        plan = TrainingPlan([STEPS], lambda *_, own=batches: own, optimizer, lambda *_: 1e-3)
        limit = STEPS * counter.get_total_flops() / peak
        yield f"{name}, {STEPS} steps, {kind}", partial(fit, build, plan, device, 0), limit
        if optimizer is Sgd or device.dtype == torch.float32:
            rows = torch.randn(clip, *shape, dtype=device.dtype)
            scoring = partial(Network.of(build()).log_posteriors, rows, device)
            yield f"{name}, scoring a clip, {kind}", scoring, clip * forward / peak


def main() -> None:
    keep_freed_memory()
    device = choose_device(Compute("cpu"))
    peaks = {dtype: peak_flops(dtype) for dtype in (torch.float32, device.dtype)}
    print_machine()
    print(", ".join(f"{dtype}: {peak / 1e9:.0f} GFLOP/s" for dtype, peak in peaks.items()))
    kernels = [*numpy_kernels(peaks[torch.float32])]
    for dtype, peak in peaks.items():
        kernels += network_kernels(replace(device, dtype=dtype), peak)
    print_head("Kernel", "Takes (ms)", "Limit (ms)", "Distance")
    for name, work, limit in kernels:
        seconds = fastest(work)
        print_row([name, f"{1e3 * seconds:.1f}", f"{1e3 * limit:.1f}", f"{seconds / limit:.1f}×"])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
