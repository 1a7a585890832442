import gc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from support import ROOT, need

from asc.base.device import choose_device
from asc.base.files import checkpoint_folder
from asc.base.schema import Compute, Nnet
from asc.base.settings import Settings, read_config
from asc.features.clips import Clips
from asc.nnet import buffers, frames, training
from asc.nnet.network import Network
from asc.nnet.onednn import Linear
from asc.nnet.optimizers import AdamW, Muon, Sgd
from asc.nnet.perceptron import perceptron, tanh_to_sigmoid
from asc.nnet.resnet import ResNet
from asc.nnet.training import TrainingPlan, fit, one_cycle

CPU = choose_device(Compute("cpu"))


def crops(steps, rng, place="cpu"):
    for _ in range(steps):
        labels = rng.integers(2, size=8)
        inputs = rng.normal(labels[:, None, None], 1, (8, 16, 8))
        yield torch.tensor(inputs, dtype=torch.float32, device=place), torch.tensor(labels)


PLAN = TrainingPlan([3] * 4, crops, partial(Muon, dtype=torch.float32), one_cycle(0.01))


def test_training_resumes_from_a_checkpoint_to_the_same_bits(tmp_path, monkeypatch):
    whole, epochs = fit(partial(ResNet, 8, 2), PLAN, CPU, 1), []

    def failing(steps, rng):
        epochs.append(steps)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return crops(steps, rng)

    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    token = checkpoint_folder.set(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        fit(partial(ResNet, 8, 2), replace(PLAN, batches=failing), CPU, 1)
    resumed = fit(partial(ResNet, 8, 2), replace(PLAN, batches=failing), CPU, 1)
    checkpoint_folder.reset(token)
    assert len(epochs) == 5  # two, the one that failed, and the last two
    assert all(
        np.array_equal(resumed.weights[name], array) for name, array in whole.weights.items()
    )


def test_training_keeps_no_tensor_from_each_step():
    alive = []

    def counting(steps, rng):
        for step in range(steps):
            if step in (2, steps - 1):
                gc.collect()
                alive.append(sum(type(one) is torch.Tensor for one in gc.get_objects()))
            yield torch.ones(4, 3), torch.zeros(4, dtype=torch.int64)

    fit(
        partial(perceptron, [3, 2], "tanh"),
        TrainingPlan([30], counting, Sgd, one_cycle(0.1)),
        CPU,
        1,
    )
    assert alive[0] == alive[1]


def test_the_best_epoch_is_kept():
    seen, marks = [], iter([0.1, 0.9, 0.5, 0.2])
    plan = replace(PLAN, validate=lambda network: seen.append(network) or next(marks))
    kept = fit(partial(ResNet, 8, 2), plan, CPU, 1).weights["head.2.weight"]
    assert [np.array_equal(kept, one.weights["head.2.weight"]) for one in seen] == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Sgd, torch.optim.SGD),
        (partial(AdamW, decay=0.1), partial(torch.optim.AdamW, weight_decay=0.1)),
    ],
)
def test_update_rules_equal_torch_s(ours, theirs):
    modules = [torch.manual_seed(0) and perceptron([3, 4, 2], "tanh") for _ in range(2)]
    mine, reference = ours(modules[0]), theirs(modules[1].parameters(), lr=0.1)
    for inputs in torch.randn(5, 6, 3):
        for module in modules:
            module.zero_grad()
            module(inputs).square().sum().backward()
        with torch.no_grad():
            mine.step(0.1)
        reference.step()
    torch.testing.assert_close(modules[0].state_dict(), modules[1].state_dict())


def test_a_tanh_network_becomes_the_same_function_with_sigmoids():
    module, inputs = perceptron([5, 4, 4, 3], "tanh"), torch.randn(6, 5)
    converted, exact = tanh_to_sigmoid(Network.of(module)), replace(CPU, dtype=torch.float32)
    ours = converted.log_posteriors(inputs, exact)
    np.testing.assert_allclose(ours, module(inputs).log_softmax(1).detach(), atol=1e-5)


def test_the_paper_s_schedule():
    options = Settings.defaults().updated(read_config(ROOT / "conf/paper.toml"), "paper").nnet
    assert [frames._rate(options)(epoch, 0) for epoch in (0, 9, 10, 11)] == [
        0.256,
        0.256,
        0.128,
        0.064,
    ]
    assert frames._steps(options, 25_600) == [100] * 20
    assert sum(frames._steps(Nnet(), 100)) == Nnet().min_steps


def test_buffers_are_bounded_and_a_pass_meets_every_clip_once(monkeypatch):
    monkeypatch.setattr(buffers, "_BUFFER_BYTES", 4000)
    clips = Clips(
        [*map(str, range(40))], *np.zeros((2, 40), int), np.ones(40), np.zeros(40, bool), {}
    )
    dealer = buffers.Buffers(
        clips, lambda clip: np.full((25, 4), clip), replace(CPU, dtype=torch.float32)
    )
    dealt = list(dealer.deal(101, np.random.default_rng(0)))
    assert sum(share for _, share in dealt) == 101
    assert max(buffer.frames.nbytes for buffer, _ in dealt) <= 4000
    firsts = [buffer.windows(buffer.starts, 25).mean((1, 2)) for buffer, _ in dealt]
    assert sorted(torch.cat(firsts).tolist()) == list(range(40))


def test_a_buffer_outgrows_a_low_estimate_of_its_size():
    lengths = [2, 900, 3, 700, *[2] * 36]  # the clips that the estimate looks at are all short
    clips = Clips(
        [*map(str, range(40))], *np.zeros((2, 40), int), np.ones(40), np.zeros(40, bool), {}
    )
    dealer = buffers.Buffers(clips, lambda clip: np.full((lengths[clip], 3), clip, "f"), CPU)
    buffer = dealer.fill(np.arange(40))
    assert buffer.frames.tolist() == [[clip] * 3 for clip in np.repeat(range(40), lengths)]
    assert buffer.lengths.tolist() == lengths


def test_our_linear_layer_has_the_gradients_of_torch_s():
    layers = [torch.manual_seed(0) and kind(7, 5) for kind in (Linear, torch.nn.Linear)]
    inputs = torch.randn(6, 7, requires_grad=True)
    torch.testing.assert_close(
        *(
            torch.autograd.grad(one(inputs).sin().sum(), [inputs, *one.parameters()])
            for one in layers
        )
    )


@pytest.mark.parametrize("optimizer", [Sgd, AdamW, partial(Muon, dtype=torch.float32)])
def test_a_frozen_layer_stays_as_it_is_while_the_others_learn(optimizer):
    def build():
        module = ResNet(8, 2)
        module.body[0].requires_grad_(False)
        return module

    first = Network.of(torch.manual_seed(1) and build()).weights
    state = torch.get_rng_state()
    last = fit(build, replace(PLAN, optimizer=optimizer), CPU, 1).weights
    assert np.array_equal(first["body.0.0.weight"], last["body.0.0.weight"])
    assert not np.array_equal(first["top.0.weight"], last["top.0.weight"])
    assert torch.equal(state, torch.get_rng_state())


def test_a_network_trained_on_a_gpu_scores_alike_on_a_cpu():
    need("gpu", torch.cuda.is_available())
    gpu, build = choose_device(Compute("cuda", bfloat16=False)), partial(ResNet, 8, 2)
    network = fit(build, replace(PLAN, batches=partial(crops, place="cuda")), gpu, 1)
    inputs, cpu = torch.randn(4, 16, 8), replace(CPU, dtype=torch.float32)
    np.testing.assert_allclose(*(network.log_posteriors(inputs, d) for d in (gpu, cpu)), atol=1e-2)
