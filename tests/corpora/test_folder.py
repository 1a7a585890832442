import csv
import io
import shutil
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, by_name, make_folder, prepared, sound, write_audio

from asc.base.errors import AscError
from asc.corpora.folds import assign_folds
from asc.corpora.list_file import read_list


def test_without_recordings_folds_are_runs_in_natural_order(tmp_path):
    result = prepared(make_folder(tmp_path, files=12, seconds=0.1), folds=3)
    folds = by_name(result.data, "utt2fold")
    assert "".join(folds[f"bus/{n}.wav"] for n in range(1, 13)) == "111122223333"
    assert "runs of neighbours" in result.notes[-1]


@pytest.mark.parametrize(
    ("layout", "pattern", "said"),
    [
        ("{scene}/r{r}/{c}.wav", "", "subfolder"),
        ("{scene}/{c}_{scene}{r}.wav", r"_(\w+)", "pattern"),
    ],
)
def test_a_recording_stays_in_one_fold(tmp_path, layout, pattern, said):
    for scene in "bus", "park":
        for r, c in np.ndindex(3, 3):
            write_audio(tmp_path / layout.format(scene=scene, r=r, c=c), sound(scene, 0.1, r, c))
    result = prepared(tmp_path, recording_pattern=pattern)
    pairs = {(result.data["utt2spk"][key], fold) for key, fold in result.data["utt2fold"].items()}
    assert Counter(fold for _, fold in pairs) == {"1": 2, "2": 2, "3": 2}
    assert said in result.notes[-1]


def test_a_copy_in_another_format_joins_its_original_s_fold(tmp_path):
    make_folder(tmp_path, files=10, seconds=0.1)
    samples = np.rint(sound(clip=7) * 1000).astype(np.int16)
    write_audio(tmp_path / "bus/0.wav", samples)
    write_audio(tmp_path / "bus/99.flac", samples)
    folds = by_name(prepared(tmp_path).data, "utt2fold")
    assert folds["bus/0.wav"] == folds["bus/99.flac"] != folds["bus/10.wav"]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 30)), min_size=2), st.integers(2, 6))
def test_folds_are_whole_recordings_spread_over_every_class(recordings, count):
    classes, sizes = np.array(recordings).T
    owners = np.repeat(np.arange(len(sizes)), sizes)
    folds = assign_folds(classes[owners], owners, count)
    assert len(set(zip(owners, folds, strict=True))) == len(sizes)
    for label in set(classes):
        assert len(set(folds[classes[owners] == label])) == min(count, (classes == label).sum())


def test_every_problem_is_found_together_and_strays_are_no_problem(tmp_path):
    make_folder(tmp_path)
    for stray in ".DS_Store", "bus/._1.wav", "bus/notes.txt", "bus/1.txt", "__MACOSX/a.wav":
        (tmp_path / stray).parent.mkdir(exist_ok=True)
        (tmp_path / stray).write_text("not audio")
    write_audio(tmp_path / "bus/nan.wav", np.full(RATE, np.nan), RATE, "FLOAT")
    write_audio(tmp_path / "bus/short.wav", sound(seconds=0.012))
    write_audio(tmp_path / "bus/none.wav", np.zeros(0))
    write_audio(tmp_path / "bus/wide.wav", np.zeros((700, 300)))
    write_audio(tmp_path / "loose.wav", sound(clip=5))
    (tmp_path / "bus/empty.wav").touch()
    (tmp_path / "bus/text.mp3").write_text("hello")
    (tmp_path / "bus/gone.wav").symlink_to("nowhere")
    result = prepared(tmp_path)
    causes = {
        "nan": "NaN",
        "short": "12 ms",
        "none": "no samples",
        "wide": "limit",
        "loose": "no label",
        "empty": "is empty",
        "text": "not audio",
        "gone": "No such file",
    }
    assert len(result.data.utterances) == 8
    assert len(result.problems) == len(causes)
    for name, cause in causes.items():
        assert any(f"{name}." in problem and cause in problem for problem in result.problems), name


def test_long_files_are_cut_and_keep_their_recording(tmp_path):
    make_folder(tmp_path, files=2)
    write_audio(tmp_path / "bus/long.wav", sound(seconds=73))
    data = prepared(tmp_path).data
    own = [key for key in data.utterances if "long" in key]
    assert [float(data["utt2dur"][key]) for key in own] == [10] * 6 + [13]
    assert len({(data["utt2spk"][key], data["utt2fold"][key]) for key in own}) == 1
    assert data.name(own[1]) == "bus/long.wav [10-20 s]"


def test_an_audacity_file_labels_its_recording(tmp_path):
    make_folder(tmp_path, files=2)
    write_audio(tmp_path / "day.wav", sound(seconds=9))
    (tmp_path / "day.txt").write_bytes(
        b"0,5\t3\tPark\r\n\\\t100\t900\r\n3\t5\tunknown\r\n5\t9\tcity centre\r\n"
    )
    labels = by_name(prepared(tmp_path).data, "utt2label")
    assert {name: label for name, label in labels.items() if "day" in name} == {
        "day.wav [0.5-3 s]": "park",
        "day.wav [5-9 s]": "city_centre",
    }


def test_a_rate_that_gives_the_class_away_is_reported(tmp_path):
    make_folder(tmp_path)
    assert not any("predicts" in note for note in prepared(tmp_path).notes)
    for number in range(3):
        write_audio(tmp_path / f"tram/{number}.wav", sound("tram", 1, number), 44_100)
    result = prepared(tmp_path)
    assert result.source.rate == RATE
    assert any("sample rate alone predicts" in note for note in result.notes)


ROWS = [
    {"file": "a b/1, é.wav", "label": "Bus; stop", "fold": "1", "start": "0.5"},
    {"file": "a b/2.WAV", "label": "7", "fold": "2", "start": "0"},
]


@given(
    delimiter=st.sampled_from(",;\t"),
    columns=st.permutations(["file", "label", "fold", "start"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    habits=st.sets(
        st.sampled_from(["bom", "title", "blank", "spaces", "backslash", "bare", "comma"])
    ),
)
def test_a_list_as_people_save_it_reads_as_the_clean_one(
    tmp_path, delimiter, columns, case, quoting, ending, habits
):
    columns = [name for name in columns if "bare" not in habits or name in ("file", "label")]
    rows = [[row[name] for name in columns] for row in ROWS]
    if "backslash" in habits:
        rows = [[cell.replace("/", "\\") for cell in row] for row in rows]
    if "comma" in habits:
        rows = [[cell.replace("0.5", "0,5") for cell in row] for row in rows]
    rows = (
        [["My recordings"]] * ("title" in habits)
        + [[*map(case, columns)]] * ("bare" not in habits)
        + rows
    )
    rows[-1:-1] = [[], [""] * len(columns)] * ("blank" in habits)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([f" {cell} " if "spaces" in habits else cell for cell in row] for row in rows)
    (tmp_path / "l.csv").write_bytes(
        text.getvalue().encode("utf-8-sig" if "bom" in habits else "utf-8")
    )
    clips = read_list(tmp_path / "l.csv").clips
    assert [(c.source, c.label, c.problem) for c in clips] == [
        (tmp_path / r["file"], r["label"], "") for r in ROWS
    ]
    assert "bare" in habits or [(clip.fold, clip.start) for clip in clips] == [("1", 0.5), ("2", 0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.wav,bus,1\n", "no header says"),
        (b"file,label,class\na.wav,bus,1\n", "could both be the label"),
        ("a.wav,café\n".encode("cp1252"), "not UTF-8"),
        ("a.wav\tbus\n".encode("utf-16-le"), "not UTF-8"),
        (b"a,bus\n", "names no audio file"),
        (b"a.wav," + b"x" * 200_000, "limit"),
    ],
    ids=range(6),
)
def test_an_ambiguous_list_gets_a_message(tmp_path, content, message):
    (tmp_path / "l.csv").write_bytes(content)
    with pytest.raises(AscError, match=message):
        read_list(tmp_path / "l.csv")


def test_a_list_s_labels_folds_and_faults(tmp_path):
    shutil.move(make_folder(tmp_path / "x") / "bus", tmp_path / "audio")
    shutil.rmtree(tmp_path / "x")
    (tmp_path / "l.csv").write_text(
        "file,label,fold,device\naudio/1.wav,Bus stop,0,a\naudio/2.wav,bus  stop,1,a\n"
        "audio/3.wav,Bus stop,1.0,b\naudio/4.wav,park,0,b\n"
        "audio/9.wav,park,1,b\naudio/4.wav,tram,0,b\n"
    )
    result = prepared(tmp_path)
    assert list(by_name(result.data, "utt2label").values()) == ["Bus_stop"] * 3 + ["park"]
    assert list(result.data["utt2fold"].values()) == ["1", "2", "2", "1"]
    assert any("are one class" in note for note in result.notes)
    assert [problem.split(": ")[0][-7:] for problem in result.problems] == ["l.csv:6", "l.csv:7"]


def test_a_list_that_contradicts_the_folders_is_not_chosen_silently(tmp_path):
    (make_folder(tmp_path) / "guesses.csv").write_text("bus/1.wav,park\n")
    with pytest.raises(AscError, match="different classes"):
        prepared(tmp_path)


def test_a_listed_name_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path, files=1))
    names = ["x; touch ran |", "x; touch ran | asc wav --channel mean - |"]
    shutil.copy("bus/1.wav", names[0])
    rows = ["file,label", "park/1.wav,park", *(f"{name},bus" for name in names)]
    (tmp_path / "l.csv").write_text("\n".join(rows))
    result = prepared(tmp_path / "l.csv")
    assert (len(result.data.utterances), len(result.problems)) == (2, 1)
    assert not (tmp_path / "ran").exists()


def test_too_many_classes_are_refused(tmp_path):
    (tmp_path / "l.csv").write_text("".join(f"{n}.wav,{n}\n" for n in range(1200)))
    with pytest.raises(AscError, match="limit is 1000"):
        prepared(tmp_path / "l.csv")
