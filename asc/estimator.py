"""Any system as a scikit-learn estimator, trained in memory by the recipe's own parts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from asc.base.arrays import Array, Floats
from asc.base.errors import AscError
from asc.features.audio import Sound, mix_and_resample, open_any
from asc.features.clips import LONGEST_CLIP, Clips
from asc.features.source import Source
from asc.features.specs import FrontEnd
from asc.features.ultrasound import HIGHEST_AUDIBLE_RATE, choose_rate, holds_ultrasound
from asc.model.scorer import Scorer
from asc.model.windows import sliding_windows
from asc.systems.catalog import Catalog, default_settings
from asc.systems.chain import Chain
from asc.systems.part import Training


class SceneClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X holds paths, or arrays of samples at `rate`. `settings` maps `section.key` to a value."""

    def __init__(
        self,
        system: str = "fusion",
        rate: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.system, self.rate, self.settings = system, rate, settings

    def fit(
        self, X: Iterable[Sound], y: Sequence[Any], groups: Sequence[Any] | None = None
    ) -> Self:
        """`groups` names each clip's recording, so that calibration holds out whole ones."""
        sounds, settings = list(X), default_settings().updated(self.settings or {}, "settings")
        catalog = Catalog.of(settings)
        catalog.system(self.system)
        classes, labels = np.unique(y, return_inverse=True)
        recordings = np.unique(
            range(len(sounds)) if groups is None else groups, return_inverse=True
        )[1]
        if not len(sounds) == len(labels) == len(recordings) or len(classes) < 2:
            raise AscError(
                "each clip needs one label and one group, and there must be two classes."
            )
        rate = settings.corpus.sample_rate or choose_rate(map(self._rate_of, labels, sounds))
        front_end, names = (
            FrontEnd(Source("audio", rate), settings),
            catalog.features([self.system]),
        )

        streams: dict[str, dict[str, Array]] = {name: {} for name in names}
        owners: list[int] = []
        seconds = []
        for owner, sound in enumerate(sounds):
            for samples in self._clips(sound, rate, settings.corpus.clip_seconds):
                for name, matrix in front_end(names, samples).items():
                    streams[name][str(len(owners))] = matrix
                owners.append(owner)
                seconds.append(len(samples) / rate)
        keys, plain = [str(key) for key in range(len(owners))], np.zeros(len(owners), bool)
        clips = Clips(keys, labels[owners], recordings[owners], np.array(seconds), plain, streams)
        chain = Chain.train(self.system, Training(clips, settings, front_end))
        self.classes_, self.scorer_ = classes, Scorer(chain, front_end, float(np.median(seconds)))
        return self

    def _rate_of(self, label: int, sound: Sound) -> tuple[int, int, bool]:
        with open_any(sound, self.rate, warn=False) as audio:
            is_ultrasonic = audio.rate > HIGHEST_AUDIBLE_RATE and any(
                holds_ultrasound(block[:, 0], audio.rate)
                for block in mix_and_resample(audio, audio.rate)
            )
        return label, audio.rate, is_ultrasonic

    def _clips(self, sound: Sound, rate: int, clip_seconds: float) -> list[Floats]:
        with open_any(sound, self.rate) as audio:
            samples = np.concatenate(
                [np.empty((0, 1), np.float32), *mix_and_resample(audio, rate)]
            )[:, 0]
        if len(samples) <= LONGEST_CLIP * rate:
            return [samples]
        length = round(clip_seconds * rate)
        return [window for _, window in sliding_windows([samples], length, length)]

    def predict_log_proba(self, X: Iterable[Sound]) -> Floats:
        check_is_fitted(self)
        return np.array([self.scorer_.score(sound, self.rate) for sound in X], float)

    def predict_proba(self, X: Iterable[Sound]) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Iterable[Sound]) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
