import pickle
import struct
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from asc.base.errors import AscError
from asc.hmm.gaussians import Gaussians
from asc.hmm.model import Hmm, HmmSet
from asc.hmm.topology import ergodic
from asc.kaldi.data_dir import DataDir, make_tokens
from asc.kaldi.model import read_model, write_model
from asc.kaldi.specifiers import read_specified, write_specified
from asc.kaldi.tables import IndexedArchive, read_archive, read_entry, read_table, write_archive
from asc.kaldi.validation import find_disorder, find_problems

MATRIX = np.arange(20, dtype=np.float32).reshape(5, 4)
VALUES = st.one_of(
    arrays(np.float32, array_shapes(max_dims=2), elements=st.floats(-1e6, 1e6, width=32)),
    arrays(np.int32, array_shapes(max_dims=1)),
)


@given(st.dictionaries(st.from_regex("[a-z0-9-]{1,8}", fullmatch=True), VALUES, max_size=4))
def test_every_form_of_table_reads_back(tmp_path, entries):
    ark, scp = tmp_path / "a.ark", tmp_path / "a.scp"
    for written, read in [
        (f"ark:{ark}", f"ark,s,cs:{ark}"),
        (f"ark,t:{ark}", f"ark:{ark}"),
        (f"ark,scp:{ark},{scp}", f"scp:{scp}"),
        (f"ark,scp,t:{ark},{scp}", f"scp:{scp}"),
        (f"ark:{ark}.gz", f"ark,bg:{ark}.gz"),
    ]:
        write_specified(written, entries.items())
        found = dict(read_specified(read))
        assert list(found) == list(entries)
        assert all(np.array_equal(found[key], entries[key]) for key in entries)


def test_pipes_carry_tables_and_their_failure_is_an_error(tmp_path):
    write_specified(f"ark:| gzip -c > {tmp_path}/z", [("a", MATRIX)])
    assert np.array_equal(dict(read_specified(f"ark:gunzip -c < {tmp_path}/z |"))["a"], MATRIX)
    with pytest.raises(AscError, match="status 3: broken"):
        list(read_specified(f"ark:gunzip -c < {tmp_path}/z; echo broken >&2; exit 3 |"))
    with pytest.raises(AscError, match="status 4"):
        write_specified("ark:| cat >/dev/null; exit 4", [("a", MATRIX)])


def test_ranges_are_inclusive_and_bounded(tmp_path):
    entry = write_archive(tmp_path / "a.ark", [("a", MATRIX)])["a"]
    assert np.array_equal(read_entry(entry + "[1:2,0:1]"), MATRIX[1:3, :2])
    with pytest.raises(AscError, match="outside"):
        read_entry(entry + "[0:9]")


@pytest.mark.parametrize("value", [MATRIX, MATRIX[0], np.arange(5)])
def test_every_truncation_is_an_error(tmp_path, value):
    write_archive(tmp_path / "a.ark", [("a", value)])
    whole = (tmp_path / "a.ark").read_bytes()
    for length in range(1, len(whole)):
        (tmp_path / "a.ark").write_bytes(whole[:length])
        with pytest.raises(AscError):
            list(read_archive(tmp_path / "a.ark"))


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_an_archive_never_runs_code(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"a PKL" + pickle.dumps(Toucher(tmp_path / "ran")))
    with pytest.raises(AscError, match="not a Kaldi"):
        list(read_archive(tmp_path / "a.ark"))
    assert not (tmp_path / "ran").exists()


def test_a_huge_claim_is_refused(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30))
    with pytest.raises(AscError, match="limit"):
        list(read_archive(tmp_path / "a.ark"))


def damaged(whole, place, noise):
    place %= len(whole)
    return whole[:place] + noise + whole[place + len(noise) :]


@given(st.integers(0, 10_000), st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_gives_arrays_or_a_message(tmp_path, place, noise):
    write_archive(tmp_path / "a.ark", [("a", MATRIX[:1]), ("b", np.arange(2))])
    (tmp_path / "a.ark").write_bytes(damaged((tmp_path / "a.ark").read_bytes(), place, noise))
    with suppress(AscError):
        assert all(value.dtype.kind in "fi" for _, value in read_archive(tmp_path / "a.ark"))


@given(st.integers(0, 10_000), st.binary(min_size=1, max_size=4))
def test_a_damaged_model_gives_a_usable_model_or_a_message(tmp_path, place, noise):
    gaussians = Gaussians(np.ones(2), np.zeros((2, 2)), np.ones((2, 2)), np.arange(3))
    path = tmp_path / "final.mdl"
    write_model(path, HmmSet([Hmm(ergodic(2), gaussians)]).to_kaldi())
    path.write_bytes(damaged(path.read_bytes(), place, noise))
    with suppress(AscError), np.errstate(all="ignore"):
        assert (HmmSet.from_kaldi(read_model(path)).gaussians.variances > 0).all()


@given(st.sets(st.tuples(st.text(max_size=6), st.text(max_size=6)), min_size=1, max_size=8))
def test_any_names_make_a_directory_that_keeps_kaldi_s_rules(tmp_path, names):
    speakers = make_tokens({name: name for name, _ in names})
    keys = make_tokens({pair: f"{speakers[pair[0]]}-{pair[1]}" for pair in names}, also="-")
    assert len(set(keys.values())) == len(names)
    utt2spk = {key: speakers[pair[0]] for pair, key in keys.items()}
    DataDir({"utt2spk": utt2spk, "wav.scp": dict.fromkeys(utt2spk, "a b.wav")}).write(tmp_path)
    data = DataDir.read(tmp_path)
    assert data["utt2spk"] == utt2spk
    assert find_problems(data) + find_disorder(tmp_path, data) == []


def test_tables_as_people_save_them(tmp_path):
    (tmp_path / "t").write_bytes(b"\xef\xbb\xbfb\t two words \r\n\r\na 1\r\na 1")
    assert read_table(tmp_path / "t") == {"a": "1", "b": "two words"}
    (tmp_path / "t").write_text("a 1\na 2\n")
    with pytest.raises(AscError, match="t:2: 'a' is listed twice"):
        read_table(tmp_path / "t")
    (tmp_path / "t").write_text("a " + "x" * 200_000)
    with pytest.raises(AscError, match="longer than"):
        read_table(tmp_path / "t")


@pytest.mark.parametrize("rows", [20, 767, 768, 1501])
def test_compressed_matrices_read_as_in_kaldiio_at_any_length(tmp_path, rows):
    matrix = np.random.default_rng(rows).normal(size=(rows, 7)) * np.arange(1, 8)
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"a": matrix.astype("f")}, compression_method=2)
    ((_, ours),) = read_archive(tmp_path / "a.ark")
    ((_, theirs),) = kaldiio.load_ark(str(tmp_path / "a.ark"))
    assert np.array_equal(ours, theirs)
    assert ours.flags.c_contiguous


def test_an_archive_is_opened_once_for_a_run_of_its_entries(tmp_path):
    values = {key: np.full((2, 3), ord(key), "f") for key in "abcd"}
    index = write_archive(tmp_path / "1.ark", [*values.items()][:3])
    index |= write_archive(tmp_path / "2.ark", [*values.items()][3:])
    archive = IndexedArchive(index)
    assert np.array_equal(archive["c"], values["c"])
    (tmp_path / "1.ark").unlink()
    assert all(np.array_equal(archive[key], values[key]) for key in "abd")
    with pytest.raises(FileNotFoundError):
        archive["a"]
    assert np.array_equal(archive["d"], values["d"])
