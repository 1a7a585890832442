"""This toolkit and real Kaldi on the same work, on one core, with a check that they agree.

    python benchmarks/against_kaldi.py ESC10_DIR DCASE2016_DIR SCRATCH_DIR

Kaldi's programs must be on the PATH. DCASE2016_DIR is a Kaldi directory of log-mel features.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch
from measure import (
    HAS_BFLOAT16,
    Command,
    once,
    print_head,
    print_machine,
    print_row,
    stages,
    typical,
)

from asc.base.device import choose_device
from asc.base.schema import Compute
from asc.kaldi import nnet1
from asc.kaldi.tables import read_archive, read_table, write_table
from asc.nnet.network import Network
from asc.nnet.optimizers import Sgd
from asc.nnet.perceptron import perceptron
from asc.nnet.training import TrainingPlan, fit
from asc.systems import default_settings
from asc.systems.dnn_hmm import hybrid_scores
from asc.systems.part import Part
from asc.systems.store import load_model

HERE = Path(__file__).parent
PAPER = ["--config", HERE.parent / "conf/paper.toml", "--set", "nnet.epochs=1"]
COPIES = 10
NETWORKS, EPOCHS, BATCH, SEED = 3, 20, 256, 0
PAPERS_VOTE, ALLOWED_LOSS = 76.4, 2


@dataclass(frozen=True)
class Row:
    work: str
    kaldi: float
    ours: float
    target: float
    check: str
    agrees: bool


def kaldi(work: Path, step: str) -> Command:
    return [HERE / "kaldi_side.sh", work, step]


def list_as_wav(esc10: Path, folder: Path) -> None:
    """A Kaldi directory that lists each clip, as 16-bit WAV, several times."""
    folder.mkdir(parents=True, exist_ok=True)
    files, labels = {}, {}
    for path in sorted(esc10.glob("*/*.ogg")):
        samples, rate = soundfile.read(path)
        for copy in range(COPIES):
            # A file for each, since a file that is listed twice would be read only once.
            key = f"c{copy}_{path.stem.replace('-', '_')}"
            files[key], labels[key] = str(folder / f"{key}.wav"), path.parent.name[:3]
            soundfile.write(files[key], samples, rate, "PCM_16")
    write_table(folder / "wav.scp", files)
    write_table(folder / "utt2label", labels)
    write_table(folder / "utt2spk", {key: key for key in files})


def features(esc10: Path, scratch: Path) -> Row:
    work, systems = scratch / "features", ["--systems", "gmm,dnn"]
    list_as_wav(esc10, scratch / "wav")
    once(stages(work, 0, 0, "--corpus", "kaldi", "--corpus-dir", scratch / "wav", *systems))
    theirs, ours = typical(kaldi(work, "features")), typical(stages(work, 1, 1, *systems))
    gaps = {}
    for name in "fbank", "mfcc":
        expected = dict(read_archive(work / f"kaldi/{name}.ark"))
        found = (pair for path in work.glob(f"feats/{name}.*.ark") for pair in read_archive(path))
        gaps[name] = np.concatenate([np.abs(x - expected.pop(key)).ravel() for key, x in found])
        assert not expected
    fbank, mfcc = (np.quantile(gap, 0.9999) for gap in gaps.values())
    check = f"99.99% of FBANK within {fbank:.0e}, of MFCC {mfcc:.0e}"
    agrees = fbank < 2e-3 and mfcc < 2e-2
    return Row("Stage 1, both archives", theirs.seconds, ours.seconds, 3, check, agrees)


def gaussian_rows(work: Path) -> Iterator[Row]:
    only = ["--folds", 1, "--systems", "gmm_hmm"]
    ours = typical(stages(work, 2, 2, *only))
    once(kaldi(work, "prepare_graphs"))
    theirs = typical(kaldi(work, "train_gmm_hmm"))
    said = once(kaldi(work, "check_gmm_hmm")).output
    their_fit, our_fit = map(float, re.findall(r"Gaussian only\) = (\S+)", said))
    check = f"log-likelihood a frame {our_fit:.2f}, Kaldi's {their_fit:.2f}"
    agrees = our_fit > their_fit - 0.5
    yield Row("Stage 2, `gmm_hmm`, 40 passes", theirs.seconds, ours.seconds, 6, check, agrees)

    ours = typical(stages(work, 3, 3, "--folds", 1, "--systems", "dnn_hmm"))
    theirs = typical(kaldi(work, "align"))
    once(kaldi(work, "check_align"))
    expected, found = (dict(read_archive(work / f"kaldi/{n}_states")) for n in ("their", "our"))
    same = np.concatenate([expected[key] == states for key, states in found.items()]).mean()
    check = f"{same:.3%} of frames alike"
    yield Row("Stage 3, states", theirs.seconds, ours.seconds, 2, check, same > 0.999)

    ours, theirs = typical(stages(work, 5, 5, *only)), typical(kaldi(work, "decode"))
    once(kaldi(work, "check_decode"))
    decided = {key: phones[0] - 1 for key, phones in read_archive(work / "kaldi/scenes")}
    same, check = same_decisions(work / "exp/fold1/gmm_hmm", decided)
    yield Row("Stage 5, `gmm_hmm`, exact", theirs.seconds, ours.seconds, 8, check, same == 1)


def network_rows(work: Path) -> Iterator[Row]:
    only, folder = ["--folds", 1, "--systems", "dnn_hmm"], work / "exp/fold1/dnn_hmm"
    target = 2 if HAS_BFLOAT16 else 1.5
    ours, settings = typical(stages(work, 4, 4, *only)), default_settings()
    model = load_model(folder, Part.default("dnn_hmm", settings), settings)
    build = partial(perceptron, model.frames.network.sizes, "sigmoid")
    torch.manual_seed(SEED)
    nnet1.write_sigmoid_network(work / "kaldi/first.nnet", Network.of(build()).affine_layers)
    once(kaldi(work, "prepare_nnet"))
    theirs, gap = typical(kaldi(work, "train_nnet")), gap_after_the_same_batches(work, build)
    check = f"after the same batches, log-posteriors within {gap:.1%} of their spread"
    agrees = gap < 0.02
    yield Row("Stage 4, `dnn_hmm`, 1 epoch", theirs.seconds, ours.seconds, target, check, agrees)

    ours, theirs = typical(stages(work, 5, 5, *only)), typical(kaldi(work, "forward"))
    once(kaldi(work, "check_forward"))
    decided = {
        key: hybrid_scores(rows, model.state_counts, model.graph).argmax()
        for key, rows in read_archive(work / "kaldi/log_posteriors")
    }
    same, check = same_decisions(folder, decided)
    yield Row("Stage 5, `dnn_hmm`", theirs.seconds, ours.seconds, target, check, same > 0.99)


def gap_after_the_same_batches(work: Path, build: Callable[[], torch.nn.Module]) -> float:
    """The two sides shuffle differently, so whole epochs cannot be compared, but updates can."""
    once(kaldi(work, "check_nnet"))
    spliced, states, expected = (
        dict(read_archive(work / "kaldi" / name))
        for name in ("two.inputs", "our_states", "two.log_posteriors")
    )
    inputs, targets, theirs = (
        torch.tensor(np.concatenate([table[key] for key in spliced]))
        for table in (spliced, states, expected)
    )
    batches = [*zip(inputs.split(BATCH), targets.long().split(BATCH), strict=True)][:-1]
    plan = TrainingPlan([len(batches)], lambda *_: batches, Sgd, lambda *_: 0.001 * BATCH)
    device = choose_device(Compute("cpu"))
    ours = fit(build, plan, device, SEED).log_posteriors(inputs, device)
    return float(np.sqrt(np.mean(np.square(ours - theirs.numpy()))) / theirs.std())


def same_decisions(folder: Path, theirs: dict[str, int]) -> tuple[float, str]:
    same = [row.argmax() == theirs[key] for key, row in read_archive(folder / "scores.ark")]
    return float(np.mean(same)), f"{sum(same)} of {len(same)} labels alike"


def to_the_same_result(work: Path, rows: list[Row]) -> Row:
    training, alignment, decoding, epoch, forward = (row.kaldi for row in rows)
    theirs = training + alignment + decoding + NETWORKS * (EPOCHS * epoch + forward)
    ours = typical(stages(work, 2, 5, "--folds", 1, "--systems", "gmm,gmm_hmm,vote"))
    labels = read_table(work / "data/fold1/test/utt2label")
    decided = read_table(work / "exp/fold1/vote/hyp")
    accuracy = 100 * np.mean([decided[key] == label for key, label in labels.items()])
    return Row(
        "Stages 2 to 5, defaults: time to the same result, not the same work",
        theirs,
        ours.seconds,
        25,
        f"`vote` {accuracy:.1f}%, the paper's {PAPERS_VOTE}%",
        accuracy >= PAPERS_VOTE - ALLOWED_LOSS,
    )


def all_rows(esc10: Path, dcase2016: Path, scratch: Path) -> Iterator[Row]:
    yield features(esc10, scratch)
    corpus = ["--corpus", "dcase2016", "--corpus-dir", dcase2016, "--systems", "gmm"]
    once(stages(scratch / "paper", 0, 1, *corpus, *PAPER))
    once(stages(scratch / "default", 0, 1, *corpus))
    rows = []
    for measure in gaussian_rows, network_rows:
        for row in measure(scratch / "paper"):
            rows.append(row)
            yield row
    yield to_the_same_result(scratch / "default", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "esc10", "dcase2016", "scratch":
        parser.add_argument(name, type=lambda word: Path(word).absolute())
    print_machine()
    rows = all_rows(**vars(parser.parse_args()))
    print_head("Work", "Kaldi (s)", "asc (s)", "Ratio", "Target", "Agreement")
    all_agree = True
    for row in rows:
        times = f"{row.kaldi:.1f}", f"{row.ours:.1f}", f"{row.kaldi / row.ours:.1f}×"
        check = row.check if row.agrees else f"DIFFERENT: {row.check}"
        print_row([row.work, *times, f"{row.target}×", check])
        all_agree &= bool(row.agrees)
    sys.exit(not all_agree)


if __name__ == "__main__":
    main()
