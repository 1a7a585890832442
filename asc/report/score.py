"""`asc score`: the report's figures for anyone's decisions."""

import json
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import read_text
from asc.report.results import figures_of
from asc.report.scored_set import ScoredSet
from asc.report.tables import breakdowns, quality
from asc.scoring.metrics import Decisions


def score(hyp: Path, data_dir: Path, baseline: Path | None, *, as_json: bool) -> str:
    scored = ScoredSet.read(data_dir, data_dir.name)
    if not scored.keys:
        raise AscError(f"{data_dir} has no labels in utt2label, utt2lang or text.")
    decisions = _decisions(scored, hyp)
    figures = figures_of(decisions, _decisions(scored, baseline) if baseline else None)
    figures["undecided"] = int((decisions.decided == "").sum())
    if as_json:
        return json.dumps(figures, indent=1)
    table = quality("", str(data_dir), {str(hyp): figures}, str(baseline))
    if figures["undecided"]:
        table.notes.append(f"{figures['undecided']} clips have no decision, and count as wrong.")
    return "\n".join(
        one.markdown(for_terminal=True) for one in (table, *breakdowns({"accuracy": figures}))
    )


def _decisions(scored: ScoredSet, hyp: Path) -> Decisions:
    """With probabilities, where a scores.ark lies beside a `hyp` and classes.txt is found."""
    scores = hyp.with_name("scores.ark")
    own = hyp.with_name("classes.txt")
    shared = (folder / own.name for folder in scored.folder.absolute().parents[:2])
    # Beside a model, it lists that model's classes, and a work directory's scores hold all.
    places = (*shared, own) if hyp.with_name("training.json").exists() else (own, *shared)
    classes = next(filter(Path.exists, places), None)
    if classes and hyp.name == "hyp" and scores.exists():
        return scored.decisions(scored.read_hyp(hyp), scores, read_text(classes).split())
    return scored.decisions(scored.read_hyp(hyp), None, [])
