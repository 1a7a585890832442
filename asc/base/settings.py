"""Reading, checking and printing settings."""

import json
import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from asc.base import schema
from asc.base.errors import AscError, unknown
from asc.base.files import read_users_text

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


class Settings:
    """The sections of the schema, and those that systems and features have registered."""

    run: schema.Run
    compute: schema.Compute
    corpus: schema.Corpus
    demo: schema.Demo
    features: schema.Features
    logmel: schema.Logmel
    em: schema.Em
    nnet: schema.Nnet
    asm: schema.Asm
    report: schema.Report
    model: schema.Package

    def __init__(self, sections: Mapping[str, Any]) -> None:
        vars(self).update(sections)

    def __getattr__(self, name: str) -> Any:
        raise _missing(name)

    @classmethod
    def defaults(cls) -> "Settings":
        return cls({name: kind() for name, kind in SECTIONS.items()})

    def __getitem__(self, key: str) -> Any:
        section, name = key.split(".")
        return getattr(getattr(self, section), name)

    def values(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """`section.key` to a JSON value, for the named sections and keys, or for all."""
        keys: list[str] = []
        for name in vars(self) if names is None else names:
            if name.partition(".")[0] not in SECTIONS:
                raise unknown("section of settings", name, SECTIONS)
            keys += (
                [name] if "." in name else [f"{name}.{key}" for key in vars(getattr(self, name))]
            )
        return {key: list(self[key]) if type(self[key]) is tuple else self[key] for key in keys}

    def only(self, names: Iterable[str]) -> "Settings":
        """These sections and keys alone. Code that read another would escape its task's stamp."""
        wanted = list(names)
        sections = {name: getattr(self, name) for name in wanted if "." not in name}
        for key in wanted:
            section, _, name = key.partition(".")
            if section not in wanted:
                vars(sections.setdefault(section, _SomeKeys(section)))[name] = self[key]
        return Settings(sections)

    def updated(self, values: Mapping[str, Any], where: str, *, typed: bool = True) -> "Settings":
        """With `values` checked and applied. Unless `typed`, they are words of a command line."""
        if not values:
            return self
        sections, known = dict(vars(self)), self.values()
        for key, value in values.items():
            if key not in known:
                raise AscError(f"{where}: {unknown('setting', key, known)}")
            section, name = key.split(".")
            field = next(field for field in fields(sections[section]) if field.name == name)
            kind = get_type_hints(type(sections[section]))[name]
            try:
                checked = _check(value if typed else _parse(value, kind), kind, field)
            except ValueError as error:
                raise AscError(f"{where}: {key} must be {error}, not {value!r}.") from error
            sections[section] = replace(sections[section], **{name: checked})
        return Settings(sections)

    def to_toml(self, *, documented: bool = False) -> str:
        lines = []
        for name, section in vars(self).items():
            lines += ([f"# {section.__doc__}"] if documented else []) + [f"[{name}]"]
            for field in fields(section):
                value = json.dumps(getattr(section, field.name), ensure_ascii=False)
                line = f"{field.name} = {value}"
                doc = field.metadata.get("doc", "")
                lines.append(f"# {line:<30} # {doc}".rstrip(" #") if documented else line)
            lines.append("")
        return "\n".join(lines)


SECTIONS: dict[str, type] = dict(Settings.__annotations__)


class _SomeKeys:
    __slots__ = ("__dict__", "_section")

    def __init__(self, section: str) -> None:
        self._section = section

    def __getattr__(self, name: str) -> Any:
        raise _missing(name if name.startswith("_") else f"{self._section}.{name}")


class _UndeclaredSetting(AscError, AttributeError):
    pass


def _missing(name: str) -> AttributeError:
    return _UndeclaredSetting(
        f"the setting {name} was read by a system or feature that has not declared it. "
        f'Add uses=["{name}"] where that is registered.'
    )


def read_config(path: Path) -> dict[str, Any]:
    """`section.key` to value, unchecked, from a TOML file."""
    try:
        document = tomllib.loads(read_users_text(path))
    except tomllib.TOMLDecodeError as error:
        raise AscError(f"{path} is not valid TOML: {error}") from error
    values: dict[str, Any] = {}
    for name, section in document.items():
        if isinstance(section, dict):
            values |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            values[name] = section
    return values


def read_assignments(assignments: Iterable[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise AscError(f"'{assignment}' should have the form section.key=value.")
        values[key.strip()] = value.strip()
    return values


def _parse(word: str, kind: Any) -> Any:
    """Shells eat quotes, so text needs none, and a list needs no brackets."""
    if get_origin(kind) is tuple:
        items = [item.strip(" \"'") for item in word.strip("[]").split(",")]
        return [_parse(item, get_args(kind)[0]) for item in items if item]
    if kind is bool:
        return {"true": True, "false": False}.get(word.lower(), word)
    try:
        return kind(word) if kind in (int, float) else word.strip('"')
    except ValueError:
        return word


def _check(value: Any, kind: Any, field: Field[Any]) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value  # numpy's numbers and arrays
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise ValueError("a list")
        return tuple(_check(item, get_args(kind)[0], field) for item in value)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"one of {', '.join(get_args(kind))}")
        return value
    if type(value) is int and kind in (float, str):
        value = kind(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise ValueError(_TYPE_NAMES[kind])
    low, high = field.metadata.get("low"), field.metadata.get("high")
    if low is not None and value < low:
        raise ValueError(f"at least {low}")
    if high is not None and value > high:
        raise ValueError(f"at most {high}")
    return value
