"""Agreement with Kaldi's own programs."""

import numpy as np
import pytest
from support import asc, scores, shell, sound, write_audio

from asc.base.settings import Settings
from asc.features.deltas import add_deltas
from asc.kaldi.model import read_model
from asc.kaldi.specifiers import read_specified, write_specified
from asc.kaldi.tables import read_table
from asc.systems import store
from asc.systems.part import Part

pytestmark = pytest.mark.usefixtures("kaldi")

FEATURES = "ark:add-deltas --delta-window=4 scp:data/fold1/train/feats.scp ark:- |"
SETTINGS = Settings.defaults().updated({"compute.bfloat16": False}, "test")


def output(command, cwd):
    return {key: np.array(value) for key, value in read_specified(f"ark:cd {cwd}; {command} |")}


def assert_close(ours, theirs, tolerance):
    assert ours.keys() == theirs.keys()
    assert ours
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=tolerance, rtol=1e-4)


def load(tiny, name):
    return store.load_model(tiny / "exp/fold1" / name, Part.default(name, SETTINGS), SETTINGS)


@pytest.mark.parametrize("kind", ["mfcc", "fbank"])
@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (16_000, ""),
        (44_100, "--frame-length=40 --frame-shift=20 --window-type=hamming --num-mel-bins=40"),
        (8000, "--window-type=hanning --snip-edges=false --low-freq=100 --high-freq=-200"),
        (22_050, "--window-type=blackman --use-energy=true --raw-energy=false --energy-floor=1e6"),
        (
            48_000,
            "--window-type=rectangular --use-energy=false --remove-dc-offset=false "
            "--high-freq=9000",
        ),
        (
            16_000,
            "--window-type=sine --round-to-power-of-two=false "
            "--preemphasis-coefficient=0 --channel=1",
        ),
    ],
)
def test_feature_programs(tmp_path, kind, rate, options):
    samples = np.r_[sound("park") + 0.01, np.zeros(3001)]
    write_audio(tmp_path / "a.wav", np.column_stack([samples, samples[::-1]]), rate)
    (tmp_path / "wav.scp").write_text("a a.wav\nb cat a.wav |\n")
    (tmp_path / "conf").write_text(f"--dither=0 # comment\n--sample-frequency={rate}\n")
    command = f"compute-{kind}-feats --config=conf {options} scp:wav.scp ark:-"
    assert_close(
        output(f"asc {command}", tmp_path),
        output(command, tmp_path),
        2e-3 if kind == "fbank" else 2e-2,
    )


def test_wave_archives_and_options_that_we_lack(tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {write_audio(tmp_path / 'a.wav', sound())}\n")
    command = "compute-fbank-feats --dither=0 ark:- ark,t:-"
    assert_close(
        *(output(f"wav-copy scp:wav.scp ark:- | {p}{command}", tmp_path) for p in ("asc ", "")),
        2e-3,
    )
    said = asc("compute-mfcc-feats", "--htk-compat=true", "scp:wav.scp", "ark:-", status=1).stderr
    assert "--htk-compat is not supported" in said


def test_the_recipe_s_features_and_deltas(tiny):
    options = (
        "--frame-length=40 --frame-shift=20 --window-type=hamming --num-mel-bins=40 --dither=0"
    )
    mfcc = (
        f"compute-mfcc-feats {options} --num-ceps=20 --use-energy=false "
        "scp:data/fold1/test/wav.scp ark:-"
    )
    ours = output("copy-feats scp:data/fold1/test/feats.scp ark:-", tiny)
    # Kaldi gets the mean of two channels rounded to 16 bits, and we take it as it is.
    assert_close(ours, output(mfcc, tiny), 0.2)
    deltas = "add-deltas --delta-window=4 scp:data/fold1/test/feats.scp ark:-"
    assert_close({key: add_deltas(x, 4) for key, x in ours.items()}, output(deltas, tiny), 1e-4)
    assert_close(output(f"asc {deltas}", tiny), output(deltas, tiny), 1e-4)


@pytest.mark.parametrize("method", [2, 3, 5])
def test_tables_both_ways(tmp_path, method):
    matrices = {"a": np.random.default_rng(0).normal(size=(20, 3)), "b": np.ones((1, 3), "f")}
    for form in "ark", "ark,t":
        write_specified(f"{form}:{tmp_path}/m", matrices.items())
        assert_close(output("copy-feats ark:m ark,t:-", tmp_path), matrices, 1e-5)
        write_specified(f"{form}:{tmp_path}/i", [("a", np.array([3, 1, 2]))])
        assert output("copy-int-vector ark:i ark,t:-", tmp_path)["a"].tolist() == [3, 1, 2]
    shell(
        f"copy-feats --compress --compression-method={method} ark:m ark,scp:c,c.scp; "
        "sed -i '1s/$/[2:9,1:2]/' c.scp",
        cwd=tmp_path,
    )
    assert_close(*(output(f"{p}copy-feats scp:c.scp ark:-", tmp_path) for p in ("asc ", "")), 1e-5)


@pytest.mark.parametrize("name", ["gmm", "gmm_hmm", "units"])
def test_kaldi_reads_our_models_and_agrees_on_likelihoods(tiny, tmp_path, name):
    path, model = tiny / f"exp/fold1/{name}/final.mdl", load(tiny, name)
    assert (
        f"number of gaussians {len(model.hmms.gaussians.weights)}"
        in shell(["gmm-info", path]).stdout
    )
    frames = output(FEATURES[4:-1], tiny)
    ours = {key: model.hmms.gaussians.log_likelihoods(x) for key, x in frames.items()}
    assert_close(ours, output(f"gmm-compute-likes {path} '{FEATURES}' ark:-", tiny), 0.05)
    shell(["gmm-copy", "--binary=false", path, tmp_path / "text.mdl"])
    text, binary = read_model(tmp_path / "text.mdl"), read_model(path)
    assert np.array_equal(text.transitions(), binary.transitions())
    np.testing.assert_allclose(
        text.pdfs[-1].inverse_variances, binary.pdfs[-1].inverse_variances, rtol=1e-5
    )


def test_kaldi_aligns_as_we_do_and_takes_our_alignments(work):
    folder, ali = "exp/fold1/gmm_hmm", "'ark:gunzip -c exp/fold1/ali/ali.*.gz |'"
    words, labels = (
        read_table(work / folder / "lang/words.txt"),
        read_table(work / "data/fold1/train/text"),
    )
    (work / "words").write_text("".join(f"{key} {words[label]}\n" for key, label in labels.items()))
    theirs = output(
        f"fstcompile {folder}/lang/L.txt L.fst; "
        "compile-train-graphs --transition-scale=1 --self-loop-scale=1 "
        f"{folder}/tree {folder}/final.mdl L.fst ark:words ark:- | "
        "gmm-align-compiled --acoustic-scale=1 "
        f"--transition-scale=0 --self-loop-scale=0 --beam=1000 {folder}/final.mdl ark:- "
        f"'{FEATURES}' ark:- | "
        f"ali-to-pdf {folder}/final.mdl ark:- ark:-",
        work,
    )
    ours = output(f"ali-to-pdf {folder}/final.mdl {ali} ark:-", work)
    assert np.concatenate([ours[key] == theirs[key] for key in labels]).mean() >= 0.99
    phones = output(f"ali-to-phones {folder}/final.mdl {ali} ark:-", work)
    assert {key: value.tolist() for key, value in phones.items()} == {
        k: [int(words[v])] for k, v in labels.items()
    }
    said = shell(f"gmm-acc-stats-ali {folder}/final.mdl '{FEATURES}' {ali} acc", cwd=work).stderr
    assert f"Done {len(labels)} files, 0 with errors" in said


@pytest.mark.parametrize("name", ["dnn", "dnn_gmm", "dnn_hmm"])
def test_nnet_forward_agrees(tiny, name):
    folder, fbank = f"exp/fold1/{name}", "scp:data/fold1/test/fbank.scp"
    theirs = output(
        f"add-deltas $(cat {folder}/delta_opts) {fbank} ark:- | nnet-forward "
        f"--feature-transform={folder}/final.feature_transform {folder}/final.nnet ark:- ark:-",
        tiny,
    )
    network, statics = load(tiny, name).frames, output(f"copy-feats {fbank} ark:-", tiny)
    assert_close(
        {k: np.exp(network.log_posteriors(x, SETTINGS.compute)) for k, x in statics.items()},
        theirs,
        1e-4,
    )
    if name == "dnn":
        recipe = {key: np.exp(row) for key, row in scores(tiny / folder / "scores.ark").items()}
        assert_close(recipe, {key: rows.mean(axis=0) for key, rows in theirs.items()}, 1e-2)
