"""`asc import-kaldi`: a GMM-HMM that Kaldi trained becomes one split's gmm_hmm."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path

import numpy as np

from asc.base.arrays import Ints
from asc.base.errors import AscError
from asc.base.files import read_text, write_json
from asc.base.labels import label_key
from asc.base.layout import FULL, Layout
from asc.features.clips import Stream
from asc.kaldi.data_dir import DataDir, read_names
from asc.kaldi.model import NO_PDF, read_model
from asc.kaldi.tables import read_archive, read_table, write_archive
from asc.recipe import jobs
from asc.recipe.data_set import DataSet
from asc.recipe.migration import upgrade_work_dir
from asc.recipe.root import load_own_code
from asc.recipe.stamps import Stamps
from asc.recipe.steps.align import alignment_file, copy_model
from asc.recipe.work_dir import Options, WorkDir
from asc.systems import store
from asc.systems.gaussian import GmmHmm
from asc.systems.part import Part

_REFUSED = {
    "final.mat": "an LDA or MLLT transform",
    "final.alimdl": "speaker adaptation",
    "online_cmvn": "online normalisation",
}
_CHECKED_CLIPS = 20


def import_kaldi(exp_dir: Path, lang_dir: Path, work_dir: str | None, split: str | None) -> str:
    for name, what in _REFUSED.items():
        if (exp_dir / name).exists():
            raise AscError(f"{exp_dir / name}: a model with {what} cannot be applied.")
    load_own_code()
    work = WorkDir.open(Options(work_dir=work_dir), default_corpus="kaldi")
    if not (Layout.of(work.path).train(FULL) / "feats.scp").exists():
        raise AscError(
            f"{work.path} has no features yet. Run the recipe with --stop-stage 1 first."
        )
    exp_dir, lang_dir = exp_dir.absolute(), lang_dir.absolute()
    theirs = {
        key: ids for file in sorted(exp_dir.glob("ali.*.gz")) for key, ids in read_archive(file)
    }
    with jobs.exclusive(work.path), chdir(work.path):
        upgrade_work_dir(work)
        layout = Layout()
        everything = DataDir.read(layout.corpus)
        ours = {everything.name(key): key for key in everything.utterances}
        theirs = {ours.get(key, key): ids for key, ids in theirs.items()}
        split = split or _closest_split(theirs)
        train = DataSet(layout.train(split), work.settings)
        phones = _scene_phones(lang_dir, train.classes)
        model = GmmHmm.load(exp_dir, phones)
        features = train.open_for(model, "mfcc", train.keys)
        paths, reused = _paths(model, exp_dir, phones, theirs, train, features)
        _check_fit(model, features, paths)

        part = Part.default("gmm_hmm", work.settings)
        folder, ali = layout.model(split, part.name), layout.model(split, "ali")
        for stamp in *folder.glob(".stamps/train*.json"), *ali.glob(".stamps/*.json"):
            Stamps().retract(stamp)
        shutil.rmtree(folder / ".checkpoints", ignore_errors=True)
        store.save_model(folder, part, model, train.classes)
        store.ModelInfo(folder, part).write()
        pieces = train.pieces()
        for piece in range(1, pieces + 1):
            keys = train.piece_keys(piece, pieces)
            stored = ((key, model.stored_alignment(paths[key])) for key in keys)
            write_archive(alignment_file(ali, part, piece), stored)
        copy_model(work.settings, str(folder), str(ali), pieces)
        test = layout.test(split) / "utt2spk"
        leaked = len(theirs.keys() & read_table(test).keys()) if test.exists() else 0
        write_json(folder / "training.json", {"test clips": [leaked]})
    lines = [
        f"Imported as {work.path / folder}.",
        f"Kaldi's alignments serve for {reused} of {len(paths)} clips.",
    ]
    if reused < len(paths):
        lines.append("The others were aligned with that model.")
    if leaked:
        lines.append(f"Warning: Kaldi trained on {leaked} of {split}'s test clips.")
    return "\n".join([*lines, f"Go on with: {work.path / 'run.sh'} --stage 4 --folds {split}"])


def _closest_split(aligned: Mapping[str, Ints]) -> str:
    splits = Layout().splits()

    def difference(split: str) -> int:
        return len(read_table(Layout().train(split) / "utt2spk").keys() ^ aligned.keys())

    return min(splits, key=difference) if aligned else splits[0]


def _scene_phones(lang_dir: Path, classes: Sequence[str]) -> list[int]:
    """A scene's phone is its word's pronunciation, or else the phone of its name."""
    numbers = read_table(lang_dir / "phones.txt")
    phones_of = {label_key(phone.removesuffix("_S")): [phone] for phone in numbers}
    if (lexicon := lang_dir / "phones/align_lexicon.txt").exists():
        entries = map(str.split, read_text(lexicon).splitlines())
        phones_of |= {label_key(words[0]): words[2:] for words in entries if words}
    names, found = read_names(Layout().class_names), []
    for token in classes:
        phones = phones_of.get(label_key(names.get(token, token))) or phones_of.get(
            label_key(token), []
        )
        if len(phones) != 1:
            raise AscError(
                f"{lang_dir} gives '{token}' {len(phones)} phones, and a scene needs one."
            )
        found.append(int(numbers[phones[0]]))
    return found


def _paths(
    model: GmmHmm,
    exp_dir: Path,
    phones: Sequence[int],
    theirs: Mapping[str, Ints],
    train: DataSet,
    features: Stream,
) -> tuple[dict[str, Ints], int]:
    """Each training clip's states: Kaldi's where they stay within its scene, and otherwise ours."""
    kaldi = read_model(exp_dir / "final.mdl")
    table, paths, reused = kaldi.transitions(), {}, 0
    for key in train.keys:
        scene, statics = train.classes.index(train.labels[key]), features[key]
        ids = theirs.get(key, theirs.get(train.tables["utt2uniq"].get(key, ""), np.zeros(0, int)))
        if (
            len(ids) == len(statics)
            and ids.min() > 0
            and ids.max() < len(table)
            and (table[ids, 0] == phones[scene]).all()
        ):
            shift = kaldi.topology[phones[scene]][0].pdf_class == NO_PDF
            path = model.hmms.graph.offsets[scene] + table[ids, 1] - shift
            if model.hmms.transition_ids(path).all():
                paths[key], reused = path.astype(np.int32), reused + 1
                continue
        try:
            paths[key] = model.align(statics, scene)
        except AscError as error:
            raise AscError(f"{error} {_SAME_FEATURES}") from error
    return paths, reused


_SAME_FEATURES = "It needs the features that it was trained on: see corpus.features."


def _check_fit(model: GmmHmm, features: Stream, paths: Mapping[str, Ints]) -> None:
    """Other features of the same dimension would decode wrongly, with no error."""
    gaussians, keys = model.hmms.gaussians, list(paths)
    entropies = (np.log(2 * np.pi * gaussians.variances) + 1).sum(axis=1) / 2 - np.log(
        gaussians.weights
    )
    expected = -np.add.reduceat(gaussians.weights * entropies, gaussians.offsets[:-1])
    shortfalls = []
    for key in keys[:: max(1, len(keys) // _CHECKED_CLIPS)]:
        try:
            likelihoods = gaussians.log_likelihoods(model.frames(features[key]))
        except AscError as error:
            raise AscError(f"{error} {_SAME_FEATURES}") from error
        shortfalls.append(
            np.median(expected[paths[key]] - likelihoods[np.arange(len(likelihoods)), paths[key]])
        )
    if np.median(shortfalls) > gaussians.means.shape[1] / 2:
        raise AscError(
            "the model finds its own training clips far too unlikely, with the cmvn_opts and "
            f"delta_opts beside it. {_SAME_FEATURES}"
        )
