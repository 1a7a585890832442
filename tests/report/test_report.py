import html
import json
import os
import re
import shutil

import pytest
import soundfile
from support import asc, make_folder, need_program, results, run_folder, shell, sound, write_audio

from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_table

SCRIPT = "<img src=x onerror=\"document.title='ran'\">"


def test_the_page_in_a_browser_keeps_names_as_text_and_fetches_nothing(tmp_path):
    need_program("chromium")
    corpus = make_folder(tmp_path / "in", {SCRIPT: "bus", "park": "park"})
    (corpus / "park/4.wav").rename(corpus / SCRIPT / f"{SCRIPT}.wav")
    run_folder(corpus, tmp_path / "w", systems="gmm,asm_svm")
    page = tmp_path / "w/exp/report.html"
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking "
        "--disable-component-update"
    )
    flags += " --no-sandbox" * (os.geteuid() == 0)
    dom = shell(
        ["chromium", *flags.split(), f"--user-data-dir={tmp_path}/b", "--dump-dom", page.as_uri()]
    ).stdout
    assert "<title>Results on folder</title>" in dom
    assert f"<b>{html.escape(SCRIPT, quote=False)}</b> taken for <b>park</b>" in dom
    assert {source[:10] for source in re.findall('<img src="(.*?)"', dom)} == {"data:image"}
    assert all(tag in dom for tag in ('class="grid"', "<polyline", "<circle", 'class="units"'))
    assert "<audio" not in dom
    run_folder(corpus, tmp_path / "w", "--set", "report.excerpts=true", systems="gmm,asm_svm")
    assert "data:audio/wav" in page.read_text()


def test_a_page_of_fifty_classes_has_each_in_its_matrix(tmp_path):
    names = {f"class {number}": ("bus", "park")[number % 2] for number in range(50)}
    for place, (name, scene) in enumerate([*names.items()] * 2):
        write_audio(tmp_path / f"in/{name}/{place}.wav", sound(scene, 0.3, place))
    run_folder(tmp_path / "in", tmp_path / "w", "--folds", 1, systems="stats")
    page = (tmp_path / "w/exp/report.html").read_text()
    assert re.findall('<th class="up"><span>(.*?)<', page) == list(names)
    assert page.count('<td class="s') == 2500
    assert page.count("<img") == 12  # the page doesn't grow with the clips


def test_score_gives_the_report_s_figures(tiny):
    words = ["score", "exp/fold1/stats/hyp", "data/fold1/test", "--baseline", "exp/fold1/gmm/hyp"]
    ours, reported = (
        json.loads(asc(*words, "--json", cwd=tiny).stdout),
        results(tiny)["systems"]["stats"],
    )
    assert all(
        ours[name] == reported[name] for name in ("accuracy", "interval", "log_loss", "p_value")
    )


def test_anyone_s_hyp_by_their_own_names_with_a_clip_missing(tiny, tmp_path):
    test = shutil.copytree(tiny / "data/fold1/test", tmp_path / "test")
    data = DataDir.read(test)
    lines = [f"{data.name(key)}\t{label.upper()}\r\n" for key, label in data["utt2label"].items()]
    (tmp_path / "theirs").write_text("".join(lines[1:]))
    said = asc("score", tmp_path / "theirs", test).stdout
    assert "83.3" in said
    assert "1 clips have no decision" in said
    (tmp_path / "theirs").write_text("stranger bus\n")
    assert "theirs:1" in asc("score", tmp_path / "theirs", test, status=1).stderr


def test_units_can_be_seen_and_heard(work, tmp_path):
    hyp = work / "exp/fold1/cnn/hyp"
    hyp.write_text("".join(f"{key} park\n" for key in read_table(hyp)))
    asc("draw-units", tmp_path / "a.png", "--wrong", "cnn", "--right", "gmm", "--work-dir", work)
    asc("draw-units", tmp_path / "b.png", "bus/r2/1.wav", cwd=work)
    heights = [int.from_bytes((tmp_path / name).read_bytes()[20:24]) for name in ("a.png", "b.png")]
    assert heights[0] == 2 * heights[1]
    rows = [line.split() for line in (work / "exp/fold1/units/train/ctm").read_text().splitlines()]
    longest = max(float(row[3]) for row in rows if row[4] == "M0" and "+" not in row[0])
    paths = asc("cut-unit", "M0", tmp_path / "cuts", "--work-dir", work).stdout.split()
    assert soundfile.info(paths[0]).duration == pytest.approx(longest)
