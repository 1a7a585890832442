"""The tasks that end a run: the report of stage 9, and the model of stage 10."""

import json
from dataclasses import replace
from pathlib import Path

from asc.base.errors import AscError
from asc.base.files import update_text
from asc.base.progress import log
from asc.base.settings import Settings, read_config
from asc.features.source import SOURCE_FILE
from asc.features.specs import family_of
from asc.model.manifest import MANIFEST
from asc.model.packaging import check_packageable
from asc.recipe.plan import CLASSES, FULL, Plan
from asc.recipe.root import recipe_root
from asc.recipe.stamps import Task
from asc.recipe.work_dir import WorkDir, shared_value
from asc.systems.catalog import Catalog, default_settings

RUN_FILE = "exp/run.json"
REPORT = Task("report", "exp", "report", ["report", "data", "exp"], [], ["exp/results.json"])

_SCORED_TABLES = (
    *("utt2label", "utt2spk", "utt2group", "utt2hash", "utt2name", "utt2device", "utt2city"),
    *("utt2set", "skipped/utt2label"),
)


def report_tasks(work: WorkDir, plan: Plan) -> list[Task]:
    tested = (split for split in (*plan.folds, FULL) if plan.is_tested(split))
    splits = {split: found for split in tested if (found := plan.finished_systems(split))}
    if not splits:
        return []
    systems = [name for name in plan.catalog.systems if any(name in own for own in splits.values())]
    shown = {
        key: shared_value(key, value)
        for key, value in work.settings.values().items()
        if not key.startswith(("compute.", "run.systems", "run.folds", "model."))
    }
    run = {
        "corpus": work.memory.corpus,
        "command": work.command(),
        "splits": splits,
        "systems": systems,
        "parts": {
            split: [p.name for p in plan.catalog.needed(own)] for split, own in splits.items()
        },
        "features": [*map(family_of, plan.catalog.features(systems))],
        "calibrated": [name for name in systems if plan.catalog.system(name).is_calibrated],
        "settings": shown,
        "unlike_papers": _unlike_papers(work.settings, plan.catalog, systems),
    }
    update_text(Path(RUN_FILE), json.dumps(run, indent=1))
    inputs = [RUN_FILE, CLASSES, "data/all/class2name", "data/all/notes.txt"]
    inputs += ["data/full/test/notes.txt"] if FULL in splits else []
    for split, names in splits.items():
        inputs += [f"data/{split}/{role}/{t}" for role in ("train", "test") for t in _SCORED_TABLES]
        inputs += [f"exp/{split}/{name}/{file}" for name in names for file in ("scores.ark", "hyp")]
    return [replace(REPORT, inputs=inputs)]


def _unlike_papers(
    settings: Settings, catalog: Catalog, systems: list[str]
) -> dict[str, list[object]]:
    """Each setting of the papers' systems that differs from paper.toml: ours, and theirs."""
    path = recipe_root() / "conf/paper.toml"
    paper = default_settings().updated(read_config(path), str(path))
    parts = [
        part for part in catalog.needed(systems) if not part.is_calibrated and not part.own_file
    ]
    names = ["features", "corpus.channel_variants"] if parts else []
    names += [name for part in parts for name in (*part.settings, *part.use_settings)]
    ours, theirs = settings.values(names), paper.values(names)
    return {key: [ours[key], theirs[key]] for key in ours if ours[key] != theirs[key]}


def package_tasks(plan: Plan) -> list[Task]:
    options, system = plan.settings.model, plan.packaged
    if system is None:
        if Path("exp/model", MANIFEST).exists():
            log.info("exp/model is from an earlier run.")
        log.info(
            "No model is packaged: this run doesn't train %s on %s.", options.system, options.split
        )
        return []
    try:
        check_packageable(system, Path("exp", options.split), plan.settings)
    except AscError as error:
        # Asked for by name, it is refused before stage 0. Here it is only a member of fusion.
        log.info("No model is packaged. %s", error)
        return []
    train = plan.streams(options.split, "train")
    parts = plan.catalog.needed([system], training=False)
    inputs = [file for part in parts for file in train.model_files(part)]
    inputs += [str(train.data_dir / SOURCE_FILE), "data/all/class2name", *REPORT.outputs]
    command = ["package", system, str(train.data_dir), str(train.exp_dir), "exp/model"]
    values = plan.settings.values(plan.catalog.use_settings(system))
    return [Task("package", "exp", "package", command, inputs, [f"exp/model/{MANIFEST}"], values)]
