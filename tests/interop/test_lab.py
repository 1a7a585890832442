"""Life beside a Kaldi recipe."""

import os
import re
import shutil

import numpy as np
import pytest
from support import RATE, ROOT, TINY, asc, changed, contents, prepared, results, shell, sound, times

from asc import AscError, load_model
from asc.kaldi.specifiers import read_specified
from asc.kaldi.tables import read_table

RUN = ["run", "--corpus", "kaldi", "--corpus-dir", "data/train", "--config", TINY]


@pytest.fixture
def recipe(lab, scripts):
    for name in "steps", "utils":
        (lab / name).symlink_to(scripts / name)
    return lab


def test_from_a_recipe_s_root_only_exp_asc_is_written(lab):
    before = times(lab)
    asc(*RUN, "--systems", "gmm", cwd=lab)
    assert all(name.startswith("exp/asc/") for name in changed(before, lab))
    assert before.keys() <= times(lab).keys()
    assert results(lab / "exp/asc")["systems"]["gmm"]["accuracy"] == 1
    assert read_table(lab / "exp/asc/data/all/utt2label") == read_table(lab / "data/train/text")


def test_a_shared_speaker_or_file_keeps_clips_in_one_fold(lab, monkeypatch):
    monkeypatch.chdir(lab)
    folder = lab / "data/train"
    speakers = {
        key: "ann" if key in ("bus0-0", "bus2-0") else key for key in read_table(folder / "utt2spk")
    }
    (folder / "utt2spk").write_text("".join(f"{key} {value}\n" for key, value in speakers.items()))
    (folder / "text").rename(folder / "utt2lang")
    (folder / "segments").write_text(
        (folder / "segments").read_text().replace("4 6", "4 -1", 1).replace("4 6", "4 6.3")
    )
    data = prepared(folder, "kaldi").data
    folds = {
        name: {fold for key, fold in data["utt2fold"].items() if name in key}
        for name in ("bus0", "bus1", "bus2")
    }
    assert folds["bus0"] == folds["bus2"] != folds["bus1"]
    assert len(folds["bus0"]) == 1
    assert set(data["utt2dur"].values()) == {"2"}


def test_commands_run_from_the_lab_s_root_wherever_we_start(lab, monkeypatch):
    monkeypatch.chdir(ROOT)
    with (lab / "path.sh").open("a") as script:
        script.write("[ -f absent.sh ] && . ./absent.sh\n")
    assert len(prepared(lab / "data/train", "kaldi").data.utterances) == 18


def test_an_unlabelled_file_takes_its_label_file(lab):
    (lab / "data/new").mkdir()
    (lab / "data/new/wav.scp").write_text("day audio/bus0.wav\n")
    (lab / "audio/bus0.txt").write_text("0\t2\tbus\n2\t6\tpark\n")
    labels = prepared(lab / "data/new", "kaldi").data["utt2label"]
    assert labels == {"day-day_0000000": "bus", "day-day_0000200": "park"}


def test_validate_fix_and_subset(lab):
    folder = lab / "data/train"
    original = (folder / "text").read_text().split("\n", 1)[1]
    (folder / "text").write_text(original)
    said = shell([ROOT / "utils/validate_data_dir.sh", folder], 1, cwd=lab).stderr
    assert all(text in said for text in ("text: 'park0-0' is missing", "C order", "spk2utt"))
    assert "Kept 17 of 18" in shell([ROOT / "utils/fix_data_dir.sh", folder]).stdout
    assert (folder / ".backup/text").read_text() == original
    (lab / "speakers").write_text("bus1\n")
    shell(
        [ROOT / "utils/subset_data_dir.sh", "--spk-list", "speakers", folder, "data/few"], cwd=lab
    )
    assert "valid: 3 utterances" in asc("validate", "data/few", cwd=lab).stdout
    (lab / "audio/bus1.wav").unlink()
    assert "No such file" in asc("validate", "data/few", status=1, cwd=lab).stderr


@pytest.mark.parametrize("kind", ["fbank", "mfcc"])
def test_features_alone_need_their_kind_and_a_config_lets_the_model_take_audio(lab, kind):
    (lab / "conf/f.conf").write_text("--dither=0\n--num-mel-bins=30\n")
    shell(
        f". ./path.sh; cd data/train; rm segments; sed 's/ .*//; s/.*/& &/' wav.scp > utt2spk; "
        f"sed 's/[0-9]$//' utt2spk > text; cd ../..; asc compute-{kind}-feats --config=conf/f.conf "
        "scp:data/train/wav.scp ark,scp:exp/f.ark,data/train/feats.scp; rm data/train/wav.scp",
        cwd=lab,
    )
    assert "corpus.features=fbank" in asc(*RUN, status=1, cwd=lab).stderr
    options = [
        *RUN,
        "--set",
        f"corpus.features={kind}",
        "--set",
        "model.system=gmm",
        "--systems",
        "gmm",
    ]
    asc(*options, cwd=lab)
    assert (lab / "exp/asc/data/all/mfcc.scp").exists() == (kind == "fbank")
    assert "bus0\tbus" in asc("classify", "exp/asc/exp/model", "data/train", cwd=lab).stdout
    with pytest.raises(AscError, match="takes no audio"):
        load_model(lab / "exp/asc/exp/model").classify(sound(), RATE)
    assert "embed needs audio" in asc(*RUN, "--systems", "embed", status=1, cwd=lab).stderr
    asc(*options, "--set", "corpus.feature_config=conf/f.conf", cwd=lab)
    assert load_model(lab / "exp/asc/exp/model").classify(sound("park", 2, 9), RATE).label == "park"
    shell(
        "mkdir data/wide; asc add-deltas scp:data/train/feats.scp "
        "ark,scp:exp/w.ark,data/wide/feats.scp",
        cwd=lab,
    )
    assert (
        "the model takes"
        in asc("classify", "exp/asc/exp/model", "data/wide", status=1, cwd=lab).stderr
    )


def test_given_features_replace_ours_when_asked_for(lab):
    command = "asc compute-fbank-feats scp:data/train/wav.scp ark,scp:exp/f.ark,exp/f.scp"
    shell(f". ./path.sh; {command}", cwd=lab)
    files = read_table(lab / "exp/f.scp")
    rows = [
        f"{name}-{s} {files[name]}[{100 * s}:{100 * s + 190}]\n"
        for name in files
        for s in (0, 2, 4)
    ]
    (lab / "data/train/feats.scp").write_text("".join(rows))
    for options, archive in ([], "feats/mfcc"), (["--set", "corpus.features=fbank"], "exp/f.ark"):
        asc(*RUN, "--systems", "gmm", *options, cwd=lab)
        assert archive in (lab / "exp/asc/data/fold1/train/feats.scp").read_text()


def test_kaldi_s_script_passes_every_directory_that_we_write(tiny, recipe, scripts):
    asc(*RUN, "--stop-stage", 1, cwd=recipe)
    for work in tiny, recipe / "exp/asc":
        for folder in work / "data/all", *work.glob("data/f*/t*"):
            assert (
                "Successfully" in shell(["utils/validate_data_dir.sh", folder], cwd=recipe).stdout
            )


def test_the_manual_s_walk_through(recipe, kaldi):
    blocks = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/kaldi.md").read_text(), re.DOTALL)
    script = "".join(blocks).replace(
        "--corpus-dir data/train", f"--corpus-dir data/train --config {TINY}"
    )
    said = shell(script, cwd=recipe).stdout
    work = recipe / "exp/asc"
    assert "done aligning data" in said
    assert "Kaldi's alignments serve for 12 of 12" in said
    assert results(work)["systems"]["dnn_hmm"]["accuracy"] == 1


TRAIN_MONOPHONES = """
mkdir exp/mono; cp -r exp/fold1/gmm_hmm/lang exp/lang; fstcompile exp/lang/L.txt exp/lang/L.fst
d=data/fold1/train m=exp/mono
compute-cmvn-stats --spk2utt=ark:$d/spk2utt scp:$d/feats.scp ark:cmvn
apply-cmvn --utt2spk=ark:$d/utt2spk ark:cmvn scp:$d/feats.scp ark:- | add-deltas ark:- ark:f
gmm-init-mono --train-feats=ark:f exp/lang/topo 60 $m/final.mdl $m/tree
sed 's/ bus$/ 1/; s/ park$/ 2/' $d/text |
  compile-train-graphs $m/tree $m/final.mdl exp/lang/L.fst ark:- ark:graphs
align-equal-compiled ark:graphs ark:f "ark:|gzip >$m/ali.1.gz"
for size in 6 12 12; do
  gmm-acc-stats-ali $m/final.mdl ark:f "ark:gunzip <$m/ali.1.gz|" acc
  gmm-est --mix-up=$size $m/final.mdl acc $m/final.mdl
  gmm-align-compiled $m/final.mdl ark:graphs ark:f "ark,t:|gzip >$m/ali.1.gz"
done
"""


def test_a_model_that_kaldi_trained_decides_as_in_kaldi_and_feeds_stage_4(lab, kaldi):
    asc(*RUN, "--systems", "gmm_hmm", "--stop-stage", 2, cwd=lab)
    work, mono, lang, test = lab / "exp/asc", "exp/mono", "exp/lang", "data/fold1/test"
    shell(TRAIN_MONOPHONES, cwd=work)
    assert "serve for 12 of 12" in asc("import-kaldi", mono, lang, cwd=work).stdout
    said = asc("run", "--stage", 4, "--systems", "gmm_hmm,dnn_hmm", cwd=work).stdout
    assert "has not been run" not in said
    assert set(results(work)["systems"]) == {"gmm_hmm", "dnn_hmm"}
    theirs, ours = (
        dict(read_specified(f"ark:gunzip -c {a}/ali.*.gz | ali-to-pdf {m}/final.mdl ark:- ark:- |"))
        for a, m in ([work / mono] * 2, (work / "exp/fold1/ali", work / "exp/fold1/gmm_hmm"))
    )
    assert all(np.array_equal(ours[key], theirs[key]) for key in ours)

    # Kaldi's own decisions: the scene whose graph explains each test clip best.
    features = (
        f"apply-cmvn --utt2spk=ark:{test}/utt2spk ark:cmvn scp:{test}/feats.scp ark:- | "
        "add-deltas ark:- ark:-"
    )
    shell(
        f"compute-cmvn-stats --spk2utt=ark:{test}/spk2utt scp:{test}/feats.scp ark:cmvn", cwd=work
    )
    totals = []
    for word in 1, 2:
        shell(
            f"sed 's/ .*/ {word}/' {test}/text | "
            "compile-train-graphs --transition-scale=1 --self-loop-scale=1 "
            f"{mono}/tree {mono}/final.mdl {lang}/L.fst ark:- ark:- | "
            "gmm-align-compiled --acoustic-scale=1 --beam=1e5 "
            f"--transition-scale=0 --self-loop-scale=0 {mono}/final.mdl ark:- "
            f"'ark:{features} |' ark:/dev/null ark,t:total",
            cwd=work,
        )
        totals.append([float(value) for value in read_table(work / "total").values()])
    ours = np.array([row for _, row in read_specified(f"ark:{work}/exp/fold1/gmm_hmm/scores.ark")])
    np.testing.assert_allclose(
        ours[:, 1] - ours[:, 0], np.diff(totals, axis=0)[0] / 99, atol=0.01, rtol=1e-3
    )

    binary = contents(work, "exp/fold1/ali/*.gz")
    shell(
        f"gmm-copy --binary=false {mono}/final.mdl text.mdl; mv text.mdl {mono}/final.mdl", cwd=work
    )
    asc("import-kaldi", mono, lang, cwd=work)
    assert contents(work, "exp/fold1/ali/*.gz") == binary
    for name, text, message in [
        ("cmvn_opts", "--norm-means=false", "far too unlikely"),
        ("cmvn_opts", "--skip-dims=0", "--skip-dims"),
        ("final.mat", "", "final.mat"),
    ]:
        (work / mono / name).write_text(text)
        assert message in asc("import-kaldi", mono, lang, status=1, cwd=work).stderr


QSUB = """#!/usr/bin/env bash
# Stands in for Grid Engine: runs the array with nothing but PATH, from another folder.
range=$(echo "$@" | grep -o -- '-t [0-9:]*' | tr -d 't -'); cd /
for n in $(seq ${range/:/ }); do env -i PATH="$PATH" SGE_TASK_ID=$n bash "${@: -1}"; done
echo "Your job-array 1.1-1:1 (x) has been submitted"
"""


@pytest.mark.parametrize("launcher", ["run.pl", "queue.pl --mem 1G"])
def test_a_lab_s_launchers_work_unchanged(recipe, launcher):
    (recipe / "tools/qsub").write_text(QSUB)
    (recipe / "tools/qsub").chmod(0o755)
    environment = os.environ | {"PATH": f"{recipe}/tools:{os.environ['PATH']}"}
    asc(*RUN, "--systems", "stats", "--cmd", launcher, "--nj", 3, cwd=recipe, env=environment)
    assert (
        "Ended (code 0)" in (log := (recipe / "exp/asc/exp/log/extract.1.log").read_text())
        or "with status 0" in log
    )
    theirs = contents(recipe / "exp/asc", "exp/*/stats/scores.ark")
    shutil.rmtree(recipe / "exp/asc")
    asc(*RUN, "--systems", "stats", cwd=recipe, env=environment)
    assert contents(recipe / "exp/asc", "exp/*/stats/scores.ark") == theirs
    if launcher != "run.pl":
        assert (
            "unquoted"
            in asc(*RUN, "--cmd", launcher, "--work-dir", "a $b", status=1, cwd=recipe).stderr
        )
