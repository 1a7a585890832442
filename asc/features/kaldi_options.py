"""Kaldi's `--name=value` feature options, from a command line or a config file."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from asc.base.arrays import Floats
from asc.base.errors import AscError
from asc.base.files import read_users_text
from asc.features.filterbank import Cepstra, Filterbank

_FBANK_ONLY = ("use_power", "use_log_fbank")
_BOOLEANS = {"": True, "true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
#: Options that we lack, accepted where they ask for nothing.
_HARMLESS = {"htk_compat": "false", "vtln_warp": "1.0", "subtract_mean": "false"}


def option_types(kind: str) -> dict[str, Any]:
    types = get_type_hints(Filterbank)
    if kind == "mfcc":
        types = {name: types[name] for name in types if name not in _FBANK_ONLY}
        types |= get_type_hints(Cepstra)
    return types


def read_option_file(path: Path) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in read_users_text(path).splitlines())
    return [line for line in lines if line]


def parse_options(words: Iterable[str], types: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for word in words:
        flag, _, value = (part.strip() for part in word.partition("="))
        name = flag.removeprefix("--").replace("-", "_").lower()
        if _HARMLESS.get(name) == value:
            continue
        if name not in types or not flag.startswith("--"):
            raise AscError(f"the option {flag} is not supported.")
        kind = types[name]
        try:
            if get_origin(kind):
                options[name] = {choice: choice for choice in get_args(kind)}[value]
            else:
                options[name] = _BOOLEANS[value.lower()] if kind is bool else kind(value)
        except (KeyError, ValueError) as error:
            raise AscError(f"'{value}' is not a value for {flag}.") from error
    return options


def kaldi_features(kind: str, options: Mapping[str, Any]) -> Callable[[Floats], Floats]:
    """The function that compute-fbank-feats or compute-mfcc-feats applies to samples."""
    if kind == "fbank":
        return Filterbank(**options)
    cepstral = {name: options[name] for name in get_type_hints(Cepstra) if name in options}
    spectral = {name: value for name, value in options.items() if name not in cepstral}
    filterbank, cepstra = Filterbank(**{"use_energy": True, **spectral}), Cepstra(**cepstral)

    def mfcc(samples: Floats) -> Floats:
        energies = filterbank(samples)
        coefficients = cepstra(energies[:, -filterbank.num_mel_bins :])
        if filterbank.use_energy:
            coefficients[:, 0] = energies[:, 0]
        return coefficients

    return mfcc


def read_model_options(folder: Path) -> dict[str, Any]:
    """What Kaldi's scripts do to a model's features, by its delta_opts and cmvn_opts."""
    defaults: dict[str, dict[str, Any]] = {
        "delta_opts": {"delta_window": 2, "delta_order": 2},
        "cmvn_opts": {"norm_means": True, "norm_vars": False},
    }
    options: dict[str, Any] = {}
    for name, own in defaults.items():
        path, types = folder / name, {key: type(value) for key, value in own.items()}
        try:
            words = " ".join(read_option_file(path)).split() if path.exists() else []
            options |= own | parse_options(words, types)
        except AscError as error:
            raise AscError(f"{path}: {error}") from error
    check_deltas(options["delta_window"], options["delta_order"])
    return options


def check_deltas(window: int, order: int) -> None:
    if not (0 < window < 1000 and 0 <= order < 10):
        raise AscError(f"--delta-window={window} or --delta-order={order} is out of range.")
