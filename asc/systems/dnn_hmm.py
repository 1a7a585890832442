"""dnn_hmm: the GMM-HMM's topologies on a network's likelihoods. Bao et al., sections V-B, V-C."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from asc.base.arrays import Array, Floats
from asc.base.settings import Settings
from asc.hmm.topology import Graph
from asc.nnet.frames import FrameNetwork
from asc.systems.contract import ALIGNMENTS, Training, register_system
from asc.systems.dnn import FRAME_SETTINGS, FrameSystem


@register_system(
    "dnn_hmm",
    reads=["fbank"],
    trains_with=FRAME_SETTINGS,
    trains_on=[ALIGNMENTS],
    builds_on="gmm_hmm",
    is_network=True,
)
@dataclass(frozen=True)
class DnnHmm(FrameSystem):
    graph: Graph
    state_counts: Floats  # training frames

    @classmethod
    def train(cls, data: Training) -> "DnnHmm":
        clips = data.clips
        graph = data.base.hmms.graph
        states = graph.offsets[-1]
        network = FrameNetwork.train(
            clips, lambda clip: clips.read(ALIGNMENTS, clip), states, data.settings, data.seed
        )
        counts = sum(np.bincount(path, minlength=states) for path in clips.each(ALIGNMENTS))
        return cls(network, graph, np.asarray(counts, float))

    def apply(self, clip: Mapping[str, Array], settings: Settings) -> Floats:
        log_posteriors = self.frames.log_posteriors(clip["fbank"], settings.compute)
        return hybrid_scores(log_posteriors, self.state_counts, self.graph)


def hybrid_scores(log_posteriors: Floats, state_counts: Floats, graph: Graph) -> Floats:
    """Each scene's best path through posteriors divided by priors, as a mean over the frames."""
    # The network knows nothing of a state with no frames, so a tiny prior must not promote it.
    priors = np.where(state_counts > 0, state_counts / state_counts.sum(), 1e10)
    return graph.scores(log_posteriors - np.log(priors, dtype=np.float32)) / len(log_posteriors)
