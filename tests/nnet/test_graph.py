"""A stored network runs without its class, and gives what torch gives."""

import json
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from asc.base.device import Device
from asc.base.errors import AscError
from asc.base.state import flatten, restore
from asc.nnet import onednn
from asc.nnet.network import Network
from asc.nnet.perceptron import perceptron
from asc.nnet.resnet import ResNet

EXACT = Device(torch.device("cpu"), torch.float32)


def convolution(**options):
    return nn.Sequential(nn.Conv2d(2, 3, 3, **options), nn.BatchNorm2d(3))


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.normalisation = convolution(padding=1)
        self.recurrent = nn.GRU(15, 4, batch_first=True, bidirectional=True)
        self.gain = nn.Parameter(torch.rand(8))

    def forward(self, maps):
        plain = self.convolution(maps)  # used twice, so it must not be fused
        series = (plain + self.normalisation(plain)).permute(0, 2, 1, 3).flatten(2)
        states = self.recurrent(nn.functional.dropout(series, 0.5, self.training))[0]
        return torch.tanh(states[:, -1, ...]) * self.gain


MAPS = [(1, 2, 6, 5), (3, 2, 7, 5)]
NETWORKS = {
    "resnet": (partial(ResNet, 9, 3), [(1, 16, 9), (5, 16, 9), (1, 16, 9)]),
    "perceptron": (partial(perceptron, [7, 5, 3], "relu"), [(7,), (1, 7), (700, 7)]),
    "same": (partial(convolution, padding="same"), MAPS),
    "reflect": (partial(convolution, padding=1, padding_mode="reflect"), MAPS),
    "unusual": (Unusual, MAPS),
}


@pytest.mark.parametrize(("build", "shapes"), NETWORKS.values(), ids=NETWORKS)
def test_it_scores_as_the_module_does_after_storing_or_pickling(build, shapes):
    torch.manual_seed(0)
    module = build()
    for values in module.state_dict().values():
        values += torch.rand(values.shape) / 20 if values.is_floating_point() else 0
    network = restore(Network, flatten(Network.of(module)))
    for inputs in map(torch.randn, shapes):
        expected = module.eval()(inputs)
        expected = expected if isinstance(expected, tuple) else [expected]
        for one in network, pickle.loads(pickle.dumps(network)):
            for ours, theirs in zip(one.outputs(inputs, EXACT), expected, strict=True):
                np.testing.assert_allclose(ours, theirs.detach(), atol=1e-3, rtol=1e-4)


def test_without_torch_s_private_operations_it_still_runs(monkeypatch):
    monkeypatch.setattr(onednn, "_ONEDNN", object())
    monkeypatch.setattr(onednn, "_can_pack", onednn._can_pack.__wrapped__)
    module, inputs = convolution().eval(), torch.randn(MAPS[0])
    (ours,) = Network.of(module).outputs(inputs, EXACT)
    np.testing.assert_allclose(ours, module(inputs).detach(), atol=1e-5)


def test_a_network_that_branches_on_its_input_is_refused():
    class Branching(nn.Module):
        def forward(self, rows):
            return rows if rows.sum() > 0 else -rows

    with pytest.raises(AscError, match="cannot be stored"):
        Network.of(Branching())


@pytest.mark.parametrize(
    ("kind", "name"),
    [("call_function", "torch.save"), ("call_function", "os.system"), ("call_method", "__class__")],
)
def test_a_stored_network_can_name_only_operations_on_tensors(kind, name):
    operations = [["placeholder", "x", [], {}], [kind, name, [{"value": 0}], {"keywords": {}}]]
    network = Network({}, json.dumps({"layers": {}, "operations": operations}))
    with pytest.raises(AscError, match="which it may not"):
        network.outputs(torch.ones(1), EXACT)


def test_scoring_leaves_the_caller_s_threads_alone(tiny):
    code = (
        "import asc, numpy, sys, torch; torch.set_num_threads(3); "
        "asc.load_model(sys.argv[1]).classify(numpy.ones(16000), 16000); "
        "sys.exit(torch.get_num_threads() != 3 or 'asc.nnet.resnet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tiny / "exp/model"]).returncode == 0
