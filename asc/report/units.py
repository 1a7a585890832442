"""Seeing and hearing acoustic units. After Bai et al., section 3.3."""

from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import write_bytes
from asc.base.layout import Layout
from asc.base.ledger import Ledger
from asc.features.source import Source
from asc.kaldi.data_dir import DataDir
from asc.kaldi.tables import read_table
from asc.report import clip_views
from asc.report.pictures import draw_units
from asc.report.scored_set import ScoredSet

_LONGEST_EXAMPLE = 5.0


class UnitViewer:
    def __init__(self, work_dir: Path, split: str) -> None:
        self._work_dir = work_dir.absolute()
        layout = Layout.of(self._work_dir)
        self._exp = layout.exp / split
        transcripts = {role: self._exp / "units" / role / "ctm" for role in ("train", "test")}
        self._units = {
            role: clip_views.read_ctm(ctm) for role, ctm in transcripts.items() if ctm.exists()
        }
        if not self._units:
            raise AscError(f"{self._exp}/units has no transcripts. Run stage 6 first.")
        self._sets = {role: ScoredSet.read(getattr(layout, role)(split)) for role in self._units}

    def pick(self, wrong: str | None, right: str | None, count: int) -> list[str]:
        """Test clips that one system got wrong and another right, one of each class first."""
        labels = self._sets["test"].data["utt2label"] if "test" in self._sets else {}
        keys = sorted(labels.keys() & self._units.get("test", {}).keys())
        for system, wanted in (wrong, False), (right, True):
            if system:
                hyp = read_table(self._exp / system / "hyp")
                keys = [key for key in keys if (hyp[key] == labels[key]) == wanted]
        if not keys:
            raise AscError("no test clip fits that description.")
        firsts = sorted({labels[key]: key for key in reversed(keys)}.values())
        return list(dict.fromkeys([*firsts, *keys]))[:count]

    def _find(self, clip: str) -> tuple[str, str]:
        known = {
            name: (role, key)
            for role, units in self._units.items()
            for key in reversed(units)
            for name in (key, self._sets[role].data.name(key))
        }
        if clip not in known:
            raise AscError(f"this split has no clip '{clip}'.")
        return known[clip]

    def draw(self, clips: Sequence[str], png: Path, systems: Sequence[str]) -> None:
        hyps, panels = {system: read_table(self._exp / system / "hyp") for system in systems}, []
        for role, key in map(self._find, clips):
            scored = self._sets[role]
            label = scored.class_name(scored.data["utt2label"].get(key, ""))
            title = f"{scored.data.name(key)}: {label}"
            title += "".join(
                f"; {s} says {scored.class_name(hyp[key])}" for s, hyp in hyps.items() if key in hyp
            )
            with chdir(self._work_dir):
                found = clip_views.spectrograms(scored.folder, [key], ("fbank",))
            panels.append((title, found[key], self._units[role][key]))
        with Ledger(png.parent).guard():
            write_bytes(png, draw_units(panels))

    def cut(self, unit: str, folder: Path, count: int) -> list[Path]:
        """The longest stretch of the unit in each of the clips that have the longest."""
        role = next(iter(self._units))
        data: DataDir = self._sets[role].data
        source = Source.read(self._sets[role].folder)
        if not source.is_audio:
            raise AscError("this corpus has only features, so there is nothing to listen to.")
        longest = [
            max(own)
            for key, units in self._units[role].items()
            if "+" not in key
            and (own := [(b - a, a, key) for a, b, name, _ in units if name == unit])
        ]
        if not longest:
            raise AscError(f"no clip holds a unit '{unit}'. They are named M0, M1 and so on.")
        paths = []
        for length, start, key in sorted(longest, reverse=True)[:count]:
            with chdir(self._work_dir):
                samples = clip_views.samples_of(data, key, source.rate)[
                    round(start * source.rate) :
                ]
            paths.append(
                folder / f"{unit}_{data['utt2label'][key].replace('/', '_')}_{key[:150]}.wav"
            )
            example = samples[: round(min(length, _LONGEST_EXAMPLE) * source.rate)]
            with Ledger(folder).guard():
                write_bytes(paths[-1], clip_views.as_wav(example, source.rate))
        return paths
