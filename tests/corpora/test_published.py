import hashlib
import io
import tarfile
import threading
import tomllib
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import ROOT, TINY, asc, by_name, prepared, real_data, results, sound, write_audio

from asc.base.errors import AscError
from asc.base.settings import Settings
from asc.corpora import download, splits
from asc.corpora.catalog import CORPORA
from asc.recipe.lines import Line
from asc.recipe.planner import Planner
from asc.recipe.work_dir import Options, WorkDir


def listed(corpus, folder):
    return CORPORA[corpus].read(folder, Settings.defaults()).clips


@pytest.mark.parametrize(
    ("corpus", "folder", "sizes"),
    [("tau2019", "tau2019", (9185, 4185)), ("tau2020", "tau2020-mobile", (13962, 2968))],
)
def test_tau_s_real_lists_give_the_published_splits(corpus, folder, sizes):
    clips = listed(corpus, real_data(f"dcase-lists/{folder}"))
    train, test = [c for c in clips if c.trains == "1"], [c for c in clips if c.fold == "1"]
    assert (len(train), len(test)) == sizes
    assert not {clip.recording for clip in train} & {clip.recording for clip in test}
    assert all(clip.city and clip.device and clip.label for clip in clips)


def test_esc50_s_real_list_gives_the_published_folds():
    folder = real_data("dcase-lists/esc50")
    assert Counter(clip.fold for clip in listed("esc50", folder)) == dict.fromkeys("12345", 400)
    assert Counter(clip.fold for clip in listed("esc10", folder)) == dict.fromkeys("12345", 80)


def test_the_real_tut_features_give_the_published_folds():
    clips = listed("dcase2016", real_data("tut2016-logmel"))
    assert Counter(clip.fold for clip in clips) == {"1": 290, "2": 290, "3": 298, "4": 292}
    assert len({clip.recording for clip in clips}) == 177


def write_dcase(folder, corpus, scenes=("bus", "park")):
    """Four recordings a scene, of which the last is tested and one is in no list of the fold."""
    is_early, has_header = corpus in ("dcase2016", "dcase2017"), corpus.startswith("tau")
    lists = {role: [] for role in ("meta", "train", "test", "evaluate")}
    for number, place, clip in np.ndindex(len(scenes), 4, 2):
        scene, spot, second = scenes[number], 10 * number + place, "-0" * (corpus == "tau2022")
        name = (
            f"a{spot:03d}_{clip}_{clip + 1}"
            if is_early
            else f"{scene}-lyon-{spot}-{clip}{second}-{'ab'[clip]}"
        )
        file = f"audio/{name}.wav"
        write_audio(folder / file, sound(scene, 1, place, clip))
        lists["meta"].append([file, scene, *[f"lyon-{spot}", "ab"[clip]] * (not is_early)])
        for role in [[], ["train"], ["train"], ["test", "evaluate"]][place]:
            lists[role].append([file, scene][: 1 + (role != "test")])
    (folder / "evaluation_setup").mkdir()
    for role, rows in lists.items():
        is_headed = has_header or (role == "meta" and not is_early)
        name = ("meta" if role == "meta" else f"evaluation_setup/fold1_{role}") + (
            ".csv" if is_headed else ".txt"
        )
        rows = [["filename", "scene_label"]] * is_headed + rows
        (folder / name).write_text("".join("\t".join(row) + "\r\n" for row in rows))
    return folder


@pytest.mark.parametrize("corpus", [name for name in CORPORA if name.startswith(("dcase", "tau"))])
def test_dcase_layouts(tmp_path, corpus):
    data = prepared(write_dcase(tmp_path, corpus), corpus).data
    assert (len(splits.trained_by(data, "1")), len(splits.tested_by(data, "1"))) == (8, 4)
    assert len(set(data["utt2spk"].values())) == 8
    is_urban = corpus not in ("dcase2016", "dcase2017")
    assert (set(data["utt2device"].values()), set(data["utt2city"].values())) == (
        ({"a", "b"}, {"lyon"}) if is_urban else (set(), set())
    )


def test_the_second_paper_s_tables_print_beside_its_figures(tmp_path):
    corpus = ["--corpus", "dcase2018", "--corpus-dir", write_dcase(tmp_path / "in", "dcase2018")]
    options = [*corpus, "--work-dir", tmp_path / "w", "--config", TINY, "--systems", "asm_svm"]
    said = asc("run", *options).stdout
    assert all(text in said for text in ("53.3", "units 4", "vocabulary", "rank"))
    assert set(results(tmp_path / "w")["systems"]["asm_svm"]["by_device"]) == {"a", "b"}
    assert "61.6" in asc("sweep", "asm.states=1,2", *options).stdout


def test_esc10_and_urbansound8k_layouts(tmp_path):
    write_audio(tmp_path / "e/001 - Dog bark/1-30226-A.ogg", sound())
    write_audio(tmp_path / "e/002 - Rain/2-17367-B.ogg", sound("park"))
    result = prepared(tmp_path / "e", "esc10")
    assert result.class_names == {"Dog_bark": "Dog bark", "Rain": "Rain"}
    assert result.data["utt2fold"] == {"30226-1-30226-A": "1", "17367-2-17367-B": "2"}
    rows = "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
    for fold, scene in (5, "bus"), (10, "park"):
        write_audio(tmp_path / f"u/audio/fold{fold}/{fold}-3.wav", sound(scene))
        rows += f"{fold}-3.wav,{fold},58.5,62.5,1,{fold},3,{scene}\n"
    (tmp_path / "u/metadata").mkdir()
    (tmp_path / "u/metadata/UrbanSound8K.csv").write_text(rows)
    folds = by_name(prepared(tmp_path / "u", "urbansound8k").data, "utt2fold")
    assert folds == {"audio/fold5/5-3.wav": "5", "audio/fold10/10-3.wav": "10"}


def test_every_corpus_has_its_folder_and_its_archives():
    archives = tomllib.loads(download.ARCHIVES.read_text())
    assert {path.parent.name for path in ROOT.glob("egs/*/run.sh")} == set(CORPORA)
    assert {name for c in CORPORA.values() for name in (c.archives, c.eval_archives)} == {
        "",
        *archives,
    }


class Host(BaseHTTPRequestHandler):
    def do_HEAD(self):
        return self.do_GET(body=False)

    def do_GET(self, body=True):
        if (content := self.server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        part = content[int(first) : int(last or len(content)) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        for name, value in {
            "Content-Length": len(part),
            "Accept-Ranges": "bytes",
            "ETag": '"1"',
        }.items():
            self.send_header(name, value)
        self.send_header(
            "Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}"
        )
        self.end_headers()
        if body and last != "0":
            self.server.starts.append(int(first))
        return self.wfile.write(part[: max(0, self.server.breaks_at - int(first))] * body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    server.files, server.starts, server.breaks_at = {}, [], 2**40
    server.url = f"http://127.0.0.1:{server.server_port}/"

    def offer(name, content, md5=None):
        server.files[name] = content
        entry = [name, len(content), md5 or hashlib.md5(content).hexdigest()]
        download.ARCHIVES.write_text(
            f'[c]\nurl = "{server.url}"\nfolder = "c"\narchives = [{entry}]'
        )

    server.offer = offer
    monkeypatch.setattr(download, "ARCHIVES", tmp_path / "archives.toml")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_a_broken_download_resumes_and_a_finished_one_is_not_repeated(tmp_path, host):
    payload = np.random.default_rng(0).bytes(6_000_000)
    host.offer("c.zip", zipped({"c/big": payload}))
    host.breaks_at = 4_000_000
    with pytest.raises(AscError, match="resume"):
        download.download("c", "", tmp_path / "d")
    host.breaks_at, host.starts = 2**40, []
    for _ in range(2):
        assert (download.download("c", "", tmp_path / "d") / "big").read_bytes() == payload
    assert len(host.starts) == 1
    assert host.starts[0] > 1_000_000


def test_wrong_checksums_and_escaping_names_are_refused(tmp_path, host):
    tarred = io.BytesIO()
    with tarfile.open(fileobj=tarred, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("../escaped"))
    for name, content, md5, message in [
        ("a.zip", zipped({"c/a": "x"}), "0" * 32, "checksum"),
        ("b.zip", zipped({"../escaped": "x"}), None, "unsafe"),
        ("c.tar.gz", tarred.getvalue(), None, "unsafe"),
    ]:
        host.offer(name, content, md5)
        with pytest.raises(AscError, match=message):
            download.download("c", "", tmp_path / "d")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archives.toml", "d"]


def test_a_published_evaluation_set_is_fetched_on_request(tmp_path, host, monkeypatch):
    host.offer("e.zip", zipped({"c/evaluation_setup/evaluate.txt": "audio/1.wav\tbus\n"}))
    download.ARCHIVES.write_text(download.ARCHIVES.read_text().replace("[c]", "[dcase2016-eval]"))
    monkeypatch.chdir(tmp_path)
    corpus = str(write_dcase(tmp_path / "in", "dcase2016"))
    work = WorkDir.open(Options("dcase2016", corpus, ["download"], "."))
    (step,) = Planner(work.settings, work, bool).steps(
        Line.parse(["prepare", "data"], work.settings)
    )
    assert "assemble_eval" in [task.name for tasks in step.rounds() for task in tasks]
    assert "download/c/audio/1.wav" in (tmp_path / "data/listing/eval.json").read_text()


def test_the_recipe_shows_size_and_licence_and_downloads(tmp_path, host):
    files = {"ESC-50-master/meta/esc50.csv": "filename,fold,target,category,esc10,src_file,take\n"}
    for number, scene in enumerate(["bus", "park"] * 2):
        files["ESC-50-master/meta/esc50.csv"] += (
            f"{number}.wav,{1 + number // 2},0,{scene},True,{number},A\n"
        )
        files[f"ESC-50-master/audio/{number}.wav"] = write_audio(
            tmp_path / "a.wav", sound(scene, 1, number)
        ).read_bytes()
    host.files["master.zip"] = zipped(files)
    options = ["--corpus", "esc50", "--set", f"corpus.mirror={host.url}", "--stop-stage", 0]
    said = asc("run", *options, cwd=tmp_path).stdout
    assert all(text in said for text in ("0.6 GB", "CC BY-NC", "4 clips"))
