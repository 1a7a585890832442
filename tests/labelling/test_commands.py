import csv
import json
import os
import re
import subprocess

import numpy as np
import pytest
from support import (
    ASC,
    RATE,
    asc,
    by_name,
    make_folder,
    prepared,
    run_folder,
    shell,
    sound,
    transcode,
    wait_for,
    write_audio,
)

from asc import load_model


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def test_formats_and_one_unreadable_file(model, tmp_path):
    make_folder(tmp_path / "=in", files=1)
    (tmp_path / "=in/bus/0.wav").touch()
    done = asc(
        "classify", model, "=in", "gone.wav", "--top", 2, "--format", "csv", status=1, cwd=tmp_path
    )
    table = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["name"], row["label"]) for row in table] == [
        ("'=in/bus/1.wav", "bus"),
        ("'=in/park/1.wav", "park"),
    ]
    assert float(table[0]["probability2"]) < float(table[0]["probability"])
    assert re.findall("error: (.*?):", done.stderr) == ["=in/bus/0.wav", "gone.wav"]


def test_low_confidence_is_unknown(tiny, tmp_path):
    (tmp_path / "wav.scp").write_text(f"one cat {write_audio(tmp_path / 'a.wav', sound())} |\n")
    words = [
        "classify",
        tiny / "exp/model",
        tmp_path / "wav.scp",
        "--format",
        "jsonl",
        "--min-confidence",
        1,
    ]
    row = json.loads(asc(*words).stdout)
    assert (row["name"], row["label"]) == ("one", "unknown")


def test_a_rerun_skips_finished_files_and_picks_up_new_ones(model, tmp_path):
    path = write_audio(tmp_path / "a.wav", sound())
    gate = f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; "
    entries = [
        f"c{n} echo {n} >> {tmp_path}/read; {gate * (n == 3)}cat {path} |\n" for n in range(6)
    ]
    (tmp_path / "wav.scp").write_text("".join(entries[:5]))
    words = ["classify", model, tmp_path / "wav.scp", "--output", out := tmp_path / "out.tsv"]
    with subprocess.Popen([*ASC, *words], start_new_session=True) as first:
        wait_for(lambda: (tmp_path / "read").exists() and "3" in (tmp_path / "read").read_text())
        os.killpg(first.pid, 9)
    assert len(rows(out.read_text())) == 3
    (tmp_path / "go").touch()
    (tmp_path / "wav.scp").write_text("".join(entries))
    asc(*words, "--nj", 2)
    assert [row[0] for row in rows(out.read_text())] == [f"c{n}" for n in range(6)]
    assert sorted((tmp_path / "read").read_text().split()) == list("0123345")
    (tmp_path / "mine.tsv").write_text("notes")
    assert "exists" in asc(*words[:-1], tmp_path / "mine.tsv", status=1).stderr


def test_a_timeline_and_its_files(model, tmp_path):
    parts = [
        sound("bus", 40, 1),
        np.full(8 * RATE, 0.01),
        sound("park", 20, 1),
        sound("office", 12, 1),
    ]
    write_audio(tmp_path / "in/site/day 1.wav", np.concatenate(parts))
    outputs = ["--audacity", "in", "--data-dir", "data", "--pictures", "png", "--output", "t.csv"]
    asc("timeline", model, "in", *outputs, cwd=tmp_path)
    table = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["label"] for row in table] == ["bus", "no_signal", "park", "office"]
    assert [float(row["end"]) for row in table] == pytest.approx([40, 48, 68, 80], abs=1)
    assert (tmp_path / "t.hours.csv").read_text().splitlines()[1] == "bus,0.01111"
    assert (tmp_path / "png/site/day 1.png").read_bytes()[1:4] == b"PNG"
    assert "3 utterances" in asc("validate", tmp_path / "data").stdout

    labels = tmp_path / "in/site/day 1.txt"
    labels.write_text(labels.read_text().replace("office", "home"))
    asc("timeline", model, "in", *outputs, cwd=tmp_path)
    assert list(by_name(prepared(tmp_path / "in").data, "utt2label").values()) == [
        "bus",
        "park",
        "home",
    ]
    assert [s.label for s in load_model(model).timeline(np.zeros(RATE), RATE)] == ["no_signal"]


def test_pipes_are_labelled_as_files_are(model, tmp_path):
    wav = write_audio(tmp_path / "a.wav", sound("park", 6))
    transcode(wav, tmp_path / "a.m4a")
    timeline = f"asc timeline {model}"
    for command in [
        f"cat a.wav | {timeline} /dev/stdin",
        f"cat a.m4a | {timeline} - --output out.tsv --pictures .; cat out.tsv",
        f"{timeline} <(cat a.wav) a.wav - --nj 2 < a.wav",
    ]:
        table = rows(shell(command, cwd=tmp_path).stdout)[1:]
        assert {tuple(row[1:4]) for row in table} == {("0.0", "6.0", "park")}
    assert len(table) == 3
    assert (tmp_path / "stdin.png").exists()


def test_a_damaged_file_is_labelled_with_one_warning(model, tmp_path, caplog):
    path = write_audio(tmp_path / "a.wav", sound(seconds=4))
    path.write_bytes(path.read_bytes()[: 44 + 6 * RATE])
    done = asc("timeline", model, path)
    assert rows(done.stdout)[1][1:4] == ["0.0", "3.0", "bus"]
    assert done.stderr.count("a.wav holds 3.000 s, where its header says 4.000 s") == 1
    assert "1 file was labelled with a warning" in done.stderr
    assert load_model(model).classify(path).label == "bus"
    assert len(caplog.records) == 1


def test_odd_class_names_print_as_neither_formulas_nor_rejections(tmp_path):
    corpus = make_folder(tmp_path / "in", {"=1+1": "bus", "unknown": "park"}, files=2)
    run_folder(corpus, tmp_path / "w", "--set", "model.system=gmm", "--eval-dir", corpus)
    assert "'=1+1/1.wav\t'=1+1\n" in (tmp_path / "w/exp/submissions/in/gmm.txt").read_text()
    shell("asc classify w/exp/model in > a.tsv", cwd=tmp_path)
    asc("timeline", "w/exp/model", "in", "--output", "b.tsv", cwd=tmp_path)
    for name, column in ("a.tsv", 1), ("b.tsv", 3), ("b.hours.tsv", 0):
        labels = {row[column] for row in rows((tmp_path / name).read_text())}
        assert labels - {"label"} == {"'=1+1", "unknown (class)"}
    assert set(prepared(tmp_path / "b.tsv").class_names.values()) == {"=1+1", "unknown"}
