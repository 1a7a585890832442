"""Any system as a scikit-learn estimator, trained in memory by the recipe's own code."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from asc.base.arrays import Array, Floats, Ints
from asc.base.errors import AscError
from asc.features.audio import Sound, mix_and_resample, open_any
from asc.features.clips import Clips, clip_spans
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.features.ultrasound import HIGHEST_AUDIBLE_RATE, choose_rate, holds_ultrasound
from asc.model.card import training_facts
from asc.model.packaging import check_packageable, write_package
from asc.model.scorer import Scorer
from asc.systems import default_settings, store
from asc.systems.chain import Chain
from asc.systems.contract import DEVICE, Training
from asc.systems.fitting import train_chain
from asc.systems.part import Part, check_name, features_behind


class SceneClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X holds paths, or arrays of samples at `rate`. `settings` maps `section.key` to a value."""

    def __init__(
        self,
        system: str = "fusion",
        rate: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.system = system
        self.rate = rate
        self.settings = settings

    def fit(
        self, X: Iterable[Sound], y: Sequence[Any], groups: Sequence[Any] | None = None
    ) -> Self:
        """`groups` names each clip's recording, so that calibration holds out whole ones."""
        sounds = _as_list(X)
        settings = default_settings().updated(self.settings or {}, "settings")
        check_name(self.system)
        part = Part.default(self.system, settings)
        classes, labels = _numbered(y, len(sounds), "label")
        if len(classes) < 2:
            raise AscError("a classifier needs two classes.")
        _, recordings = _numbered(
            range(len(sounds)) if groups is None else groups, len(sounds), "group"
        )
        rate = settings.corpus.sample_rate or choose_rate(map(self._rate_of, labels, sounds))
        front_end = FrontEnd(Source("audio", rate), settings)
        names = features_behind([part], training=True)

        streams: dict[str, dict[str, Array]] = {name: {} for name in (*names, DEVICE)}
        owners: list[int] = []
        seconds = []
        for owner, sound in enumerate(sounds):
            for samples in self._clips(sound, rate, settings.corpus.clip_seconds):
                for name, matrix in (front_end(names, samples) | {DEVICE: np.array("")}).items():
                    streams[name][str(len(owners))] = matrix
                owners.append(owner)
                seconds.append(len(samples) / rate)
        keys = [str(key) for key in range(len(owners))]
        is_variant = np.zeros(len(owners), bool)
        clips = Clips(
            keys, labels[owners], recordings[owners], np.array(seconds), is_variant, streams
        )
        shifts = {name: front_end.frame_shift(name) for name in names}
        chain = train_chain(part, Training(clips, settings, front_end.source, shifts))
        self.classes_ = classes
        self.scorer_ = Scorer(
            chain, FrontEnd(front_end.source, settings), float(np.median(seconds))
        )
        self.facts_ = training_facts(len(keys), sum(seconds), len(set(recordings)), "")
        return self

    def _rate_of(self, label: int, sound: Sound) -> tuple[int, int, bool]:
        with open_any(sound, self.rate, warn=False) as audio:
            is_ultrasonic = audio.rate > HIGHEST_AUDIBLE_RATE and any(
                holds_ultrasound(block[:, 0], audio.rate)
                for block in mix_and_resample(audio, audio.rate)
            )
        return label, audio.rate, is_ultrasonic

    def _clips(self, sound: Sound, rate: int, clip_seconds: float) -> Iterator[Floats]:
        with open_any(sound, self.rate) as audio:
            blocks = [np.empty((0, 1), np.float32), *mix_and_resample(audio, rate)]
        samples = np.concatenate(blocks)[:, 0]
        for start, end in clip_spans(0, len(samples) / rate, clip_seconds):
            yield samples[round(start * rate) : round(end * rate)]

    def predict_log_proba(self, X: Iterable[Sound]) -> Floats:
        check_is_fitted(self)
        return np.array([self.scorer_.score(sound, self.rate) for sound in _as_list(X)], float)

    def predict_proba(self, X: Iterable[Sound]) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Iterable[Sound]) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Iterable[Sound]) -> Floats:
        """A vector for each sound: the system's embedding, or its raw scores if it has none."""
        check_is_fitted(self)
        return np.array([self.scorer_.embed(sound, self.rate) for sound in _as_list(X)])

    def save(self, path: str | PathLike[str]) -> None:
        """As a model for `asc.load_model` and `asc classify`, which give its classes as text."""
        check_is_fitted(self)
        scorer: Scorer = self.scorer_
        check_packageable(scorer.chain.part)
        settings = scorer.front_end.settings
        tokens = [f"class{number}" for number in range(len(self.classes_))]
        with tempfile.TemporaryDirectory() as scratch:
            folders = {link.part.name: Path(scratch, link.part.name) for link in scorer.chain.links}
            links = []
            for link in scorer.chain.links:
                store.save_model(folders[link.part.name], link.part, link.model, tokens)
                links.append(store.load_link(folders[link.part.name], link.part, settings))
            names = [*map(str, self.classes_)]
            write_package(
                Path(path),
                Chain(links),
                folders,
                names,
                scorer.source,
                settings,
                scorer.window,
                self.facts_,
            )


def _as_list(X: Iterable[Sound]) -> list[Sound]:
    if isinstance(X, str | PathLike):
        raise AscError(f"X is a list of sounds, not one path. For one file, pass ['{X}'].")
    if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype.kind in "fiu" and len(X):
        raise AscError("X is a list of sounds, not one sound's samples. Pass [samples].")
    if not (sounds := list(X)):
        raise AscError("X holds no clips.")
    return sounds


def _numbered(values: Iterable[Any], count: int, what: str) -> tuple[Array, Ints]:
    """The distinct values, and the place of each among them."""
    listed = list(values)
    if len(listed) != count or any(map(np.ndim, listed)):
        raise AscError(f"each of the {count} clips needs one {what}, and {len(listed)} are given.")
    for place, value in enumerate(listed):
        # NaN differs from itself, and pandas's NA answers neither yes nor no.
        if value is None or not isinstance(same := value == value, bool | np.bool_) or not same:
            raise AscError(f"clip {place} has no {what}: it is {value}.")
    return np.unique(listed, return_inverse=True)
