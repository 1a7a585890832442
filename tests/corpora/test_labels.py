"""Labels mean what was written: in lists, in label files, and in the names of folders."""

import json
import unicodedata

import numpy as np
import pytest
from support import by_name, make_folder, prepared, sound, write_audio

from asc.base.errors import AscError
from asc.base.settings import read_config
from asc.corpora.list_file import read_list
from asc.features.reading import read_samples

REGIONS = "0.0\t3.0\tbus\n3.0\t6.0\tpark\n"
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tPeak Time (s)\tAnnotation\n"
    "1\tWaveform 1\t1\t0.0\t3.0\t1.5\tbus\n1\tSpectrogram 1\t1\t0.0\t3.0\t1.5\tbus\n"
    "2\tSpectrogram 1\t1\t3.0\t6.0\t4\tpark\n"
)
DAY = {"day.wav [0-3 s]": "bus", "day.wav [3-6 s]": "park"}


def listed(folder, text):
    (folder / "list.csv").write_text(text)
    return read_list(folder / "list.csv")


def labels(result):
    return {
        name: result.class_names[token] for name, token in by_name(result.data, "utt2label").items()
    }


def said(result, text):
    return any(text in line for line in (*result.notes, *result.problems))


def day(folder, content, name="day.txt"):
    write_audio(folder / "day.wav", sound(seconds=6))
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Begin Time (s),End Time (s)", "2,5"),
        ("onset,offset", "2,5"),
        ("offset,duration", "2,3"),
        ("start,duration", "2,3"),
        ("offset,end", "2,5"),
        ("duration,end", "3,5"),
        ("onset,offset,duration", "2,5,3"),
        ("start_ms,End [ms]", "2000,5000"),
        ("startSeconds,endSeconds", "2,5"),
        ("tmin,tmax", "0:02,0:00:05"),
        ("from,to", "2,5"),
        ("start,end,start_time", "2,5,2020-01-01T12:00:02"),
        ("Begin Time (s),End Time (s),File Offset (s)", "602,605,2"),
    ],
)
def test_the_usual_spellings_of_times(tmp_path, header, cells):
    (clip,) = listed(tmp_path, f"filename,event_label,{header}\na.wav,bus,{cells}\n").clips
    assert (clip.label, clip.start, clip.end, clip.problem) == ("bus", 2, 5, "")


@pytest.mark.parametrize(
    "header", ["offset", "start_sample", "time", "Position (s)", "startframe", "start,begin"]
)
def test_a_time_that_is_not_understood_is_an_error(tmp_path, header):
    with pytest.raises(AscError, match=r"list.csv:1: .*'(offset|start|time|Position)"):
        listed(tmp_path, f"file,label,{header}\na.wav,bus,2,3\n")


def test_other_columns_are_named_and_odd_cells_are_problems(tmp_path):
    listing = listed(tmp_path, "file,label,weather,time_of_day\na.wav,bus,dry,dusk\n")
    assert "not used: 'weather', 'time_of_day'" in listing.notes[0]
    cell = json.dumps([{"start": 0, "labels": ["bus"]}]).replace('"', '""')
    rows = [f'"{cell}",0,1,1', "['bus'],0,1,1", "bus;park,0,1,1", "bus,0,1,5", "bus,soon,1,1"]
    text = "file,labels,start,end,duration\n" + "".join(f"a.wav,{row}\n" for row in rows)
    causes = ["JSON", "JSON", "several labels", "yet lasts 5 s", "'soon' under 'start'"]
    for clip, cause in zip(listed(tmp_path, text).clips, causes, strict=True):
        assert cause in clip.problem


def test_no_label_names_what_was_not_understood(tmp_path):
    write_audio(tmp_path / "a.wav", sound())
    for text, cause in [
        ("file,who,where\na.wav,owl,wood\n", "none of the columns 'who', 'where'"),
        ("file,Species\na.wav,NA\n", "none under 'Species'"),
    ]:
        (tmp_path / "list.csv").write_text(text)
        assert cause in prepared(tmp_path).problems[0]


def test_a_timeline_s_rejections_are_no_classes_and_a_real_unknown_is_one(tmp_path):
    names = ["bus", "unknown", "no_signal", "unknown (class)", "'=1+1"]
    rows = "".join(f"a.wav,{n},{n + 1},{name},0.5\n" for n, name in enumerate(names))
    listing = listed(tmp_path, "file,start,end,label,probability\n" + rows)
    assert [clip.label for clip in listing.clips] == ["bus", "unknown", "=1+1"]
    assert listed(tmp_path, "file,label\na.wav,unknown\n").clips[0].label == "unknown"


def test_names_without_a_suffix_or_with_other_accents_are_found(tmp_path):
    stored = unicodedata.normalize("NFD", "forêt/été")
    for number, name in enumerate([f"{stored}.wav", "b.flac", "c.wav", "c.flac"]):
        write_audio(tmp_path / name, sound(clip=number))
    (tmp_path / "list.csv").write_text("fname,labels\nforêt/été.wav,bus\nb,park\nc,park\n")
    result = prepared(tmp_path)
    assert labels(result) == {"forêt/été.wav": "bus", "b": "park"}
    assert said(result, "could be c.flac or c.wav")
    (tmp_path / "wav.scp").write_text("a forêt/été.wav\n")
    (tmp_path / "utt2label").write_text("a bus\n")
    assert labels(prepared(tmp_path, "kaldi")) == {"a": "bus"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("day.txt", RAVEN),
        ("day.Table.1.selections.txt", RAVEN),
        ("day.wav.TXT", REGIONS),
        ("day.csv", "Start (s),End (s),Common name\n0,3,bus\n3,6,park\n"),
        ("day.txt", '"0"\t"3"\t"bus"\n"3"\t"6"\t"park"\n'),
        ("day.txt", "0\t3\tbus\t0.81\n3\t6\tpark\t0.4\n"),
        ("day.txt", "0 3 bus 0.81\n3,0  6,0 park\n"),
        ("day.txt", "0.0e+00\t3E0\tbus\n3e0\t6 s\tpark\n"),
        ("day.txt", "0,3,bus\n3;6;park\n"),
        ("day.txt", REGIONS + "4.5\t4.5\ta door\n"),
    ],
    ids=range(10),
)
def test_label_files_of_many_kinds_give_the_same_regions(tmp_path, name, content):
    result = prepared(day(tmp_path, content, name))
    assert (labels(result), result.problems) == (DAY, [])
    assert said(result, "point label, of no length: 'a door'") == ("door" in content)


def test_a_raven_table_of_several_files(tmp_path):
    for number, name in enumerate("ab"):
        write_audio(tmp_path / f"{name}.wav", sound(seconds=6, clip=number))
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
    rows = "1\t1\t2\tC:\\x\\a.wav\t1\towl\n2\t8\t9\tC:\\x\\b.wav\t2\tjay\n"
    for name in "a.Table.1.selections.txt", "all.selections.txt":
        (tmp_path / name).write_text(header + rows)
        assert labels(prepared(tmp_path)) == {"a.wav [1-2 s]": "owl", "b.wav [2-3 s]": "jay"}
        (tmp_path / name).unlink()


@pytest.mark.parametrize(
    "content",
    [REGIONS.encode("utf-16"), "bus\t0\t3\n", "0\t3\t0.8\tbus\n", "start\tlength (frames)\n0\t3\n"],
    ids=range(4),
)
def test_a_label_file_that_cannot_be_read_never_leaves_the_folder_s_class(tmp_path, content):
    day(make_folder(tmp_path, files=2) / "park", content)
    result = prepared(tmp_path)
    assert not any("day" in name for name in labels(result))
    assert "day.txt" in result.problems[0]


def test_a_label_file_without_a_recording_is_named(tmp_path):
    day(make_folder(tmp_path, files=2) / "park", REGIONS, "Label Track.txt")
    assert said(prepared(tmp_path), "not used: Label Track.txt")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_every_kind_of_file_gets_the_same_message_for_other_encodings(tmp_path, encoding):
    message = "is not UTF-8 text. Save it again as UTF-8"
    assert message in prepared(day(tmp_path, "0\t3\tcafé\n".encode(encoding))).problems[0]
    (tmp_path / "day.txt").unlink()
    (tmp_path / "wav.scp").write_text("a day.wav\n")
    for name, text, read in [
        ("list.csv", "file,label\nday.wav,café\n", lambda path: prepared(path.parent)),
        ("utt2label", "a café\n", lambda path: prepared(path.parent, "kaldi")),
        ("my.toml", "# café\n", read_config),
    ]:
        (tmp_path / name).write_bytes(text.encode(encoding))
        with pytest.raises(AscError, match=f"{name} {message}"):
            read(tmp_path / name)


@pytest.mark.parametrize("splits", [["train", "test"], ["Training", "val", "Test"]])
def test_split_folders_are_a_split_and_no_classes(tmp_path, splits):
    for number, split in enumerate(splits):
        for scene in "bus", "park":
            write_audio(tmp_path / split / scene / "1.wav", sound(scene, 0.2, number))
    result = prepared(tmp_path)
    assert set(labels(result).values()) == {"bus", "park"}
    tested = {name for name, fold in by_name(result.data, "utt2fold").items() if fold == "1"}
    assert tested == {f"{splits[-1]}/bus/1.wav", f"{splits[-1]}/park/1.wav"}


def test_a_train_is_still_a_scene(tmp_path):
    make_folder(tmp_path, {"train": "tram", "bus": "bus"}, files=2, seconds=0.2)
    assert set(labels(prepared(tmp_path)).values()) == {"train", "bus"}


def test_sites_are_no_classes(tmp_path):
    day(tmp_path / "north", REGIONS)
    write_audio(tmp_path / "north/night.wav", sound(clip=1))
    write_audio(tmp_path / "south/night.wav", sound(clip=2))
    result = prepared(tmp_path)
    assert set(labels(result).values()) == {"bus", "park"}
    assert ["no label file" in problem for problem in result.problems] == [True, True]


def test_no_class_vanishes_unannounced(tmp_path):
    make_folder(tmp_path, files=2, seconds=0.2)
    for name in "tram/1.raw", "ferry/1.wav":
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("no audio")
    result = prepared(tmp_path)
    for text in "no classes: tram", ".raw (1)", "no usable clip: ferry":
        assert said(result, text)
    (tmp_path / "list.csv").write_text("bus/1.wav,bus\nferry/1.wav,ferry\n")
    assert said(prepared(tmp_path), "leaves out all of the folders park")


@pytest.mark.parametrize(
    "log", ["time,file,battery\n12:00,1.wav,4.1\n", "1.wav,4.1\n", "file,°C\nbus/1.wav,4\n"]
)
def test_a_recorder_s_log_is_no_list(tmp_path, log):
    (make_folder(tmp_path, files=2, seconds=0.2) / "log.csv").write_bytes(log.encode("cp1252"))
    result = prepared(tmp_path)
    assert len(labels(result)) == 4
    assert said(result, "log.csv names audio files")


def test_segments_may_name_a_channel(tmp_path):
    channels = np.column_stack([sound(clip=n) for n in range(3)]).astype(np.float32)
    write_audio(tmp_path / "r.wav", channels, subtype="FLOAT")
    (tmp_path / "wav.scp").write_text("r r.wav\n")
    (tmp_path / "segments").write_text("a r 0 1 0\nb r 0 1 2\nc r 0 1 3\n")
    (tmp_path / "utt2label").write_text("a bus\nb park\nc park\n")
    result = prepared(tmp_path, "kaldi")
    found = {result.data.name(k): x for k, x in read_samples(result.data, result.source.rate)}
    assert np.array_equal(np.column_stack([found["a"], found["b"]]), channels[:, [0, 2]])
    assert len({result.data.group(key) for key in result.data.utterances}) == 1
    assert "has no channel 3" in result.problems[0]
