"""--output never drops or doubles a row, and replaces only what it wrote."""

import csv
import shutil
from pathlib import Path

import pytest
from support import asc, contents, sound, write_audio

from asc.base.errors import AscError
from asc.labelling.batch import Batch
from asc.labelling.tasks import Classify, Timeline


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for card, scene in ("one", "bus"), ("two", "park"):
        for number in 1, 2:
            write_audio(tmp_path / card / f"{number}.wav", sound(scene, 3.6, number))


@pytest.fixture
def label(model):
    def label(*inputs, task=None, model=model, **options):
        task = task or Timeline()
        Batch(task, model, [*map(Path, inputs)], output=Path("out.csv"), **options).run()
        return {row[0]: row[-2] for row in table("out.csv")}

    return label


def table(name):
    rows = list(csv.reader(Path(name).read_text().splitlines()))[1:]
    assert len({row[0] for row in rows}) == len(rows)
    return rows


ONE = {"one/1.wav": "bus", "one/2.wav": "bus"}
TWO = {"two/1.wav": "park", "two/2.wav": "park"}


def test_a_new_threshold_keeps_the_rows_of_files_that_are_gone(label, tiny):
    calibrated = tiny / "exp/model"
    first = label("one", model=calibrated)
    shutil.rmtree("one")
    doubtful = label("two", model=calibrated, task=Timeline(min_confidence=1))
    assert doubtful == dict.fromkeys(ONE | TWO, "unknown")
    assert first.items() < label("two", model=calibrated).items()


def test_another_model_must_label_all_earlier_files(label, tiny, tmp_path):
    label("one")
    asc("package", "gmm_hmm", "data/fold1/train", "exp/fold1", tmp_path / "other", cwd=tiny)
    before = Path("out.csv").read_text()
    with pytest.raises(AscError, match="another model's rows for 2 files"):
        label("two", model=Path("other"))
    with pytest.raises(AscError, match="rows of `asc timeline`"):
        label("one", task=Classify())
    assert Path("out.csv").read_text() == before
    assert label("one", "two", model=Path("other")) == ONE | TWO
    assert label("two", replace=True) == TWO


def test_a_second_card_with_the_same_names_is_refused(label):
    label("one")
    Path("one").rename("first")
    Path("two").rename("one")
    with pytest.raises(AscError, match="same name and other content"):
        label("one")
    assert label("first", "one") == {
        "first/1.wav": "bus",
        "first/2.wav": "bus",
        "one/1.wav": "park",
        "one/2.wav": "park",
    }


def test_a_change_in_the_middle_of_a_file_is_noticed(label):
    label("one")
    content = bytearray(Path("one/1.wav").read_bytes())
    content[30_000] ^= 1
    Path("one/1.wav").write_bytes(content)
    with pytest.raises(AscError, match="--replace"):
        label("one")
    assert label("one/1.wav", replace=True) == ONE


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_renamed_or_copied_folder_counts_once(label, move, tmp_path):
    label("one", "./one/../one/1.wav")
    hours = table("out.hours.csv")
    move("one", "site")
    assert set(label("site")) == {"site/1.wav", "site/2.wav"}
    Path("site/1.wav").rename("site/dawn.wav")
    assert {Path(name).name for name in label(tmp_path / "site")} == {"dawn.wav", "2.wav"}
    assert table("out.hours.csv") == hours == [["bus", "0.002"]]


def test_recordings_that_happen_to_be_identical_each_keep_their_row(label):
    label("one")
    shutil.copy("one/1.wav", "two/3.wav")
    assert label("two") == ONE | TWO | {"two/3.wav": "bus"}


def test_a_file_that_cannot_be_read_today_keeps_its_row(label):
    label("one")
    Path("one/1.wav").unlink()
    assert label("one/1.wav", "one/2.wav") == ONE


@pytest.mark.parametrize("name", ["out.csv", "out.hours.csv", "data/utt2label"])
@pytest.mark.parametrize("edit", [lambda text: text.replace("bus", "tram"), lambda text: text[:12]])
def test_an_edited_output_stops_the_run(label, name, edit, tmp_path):
    task = Timeline(data_dir=Path("data"))
    label("one", task=task)
    Path(name).write_text(edit(Path(name).read_text()))
    before = contents(tmp_path, "**/*")
    with pytest.raises(AscError, match=f"{name} exists and is not as asc wrote it"):
        label("two", task=task, replace=True)
    assert contents(tmp_path, "**/*") == before
    Path(name).unlink()
    assert label("two", task=task) == ONE | TWO
    assert len(Path("data/utt2label").read_text().splitlines()) == 4


def test_deleting_the_last_rows_is_an_edit_too(label):
    label("one")
    Path("out.csv").write_text("".join(Path("out.csv").read_text().splitlines(True)[:-1]))
    with pytest.raises(AscError, match="not as asc wrote it"):
        label("one")


def test_only_our_own_pictures_are_drawn_again(label):
    Path("png").mkdir()
    Path("png/1.png").write_text("a photograph")
    label("one", task=Timeline(pictures=Path("png")))
    first = Path("png/2.png").read_bytes()
    label("two", task=Timeline(pictures=Path("png")))
    assert Path("png/1.png").read_text() == "a photograph"
    assert Path("png/2.png").read_bytes() != first
