"""The YAML config file."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from smote_enc_spark.errors import InvalidParameterError, suggest
from smote_enc_spark.options import Parameter, flag_of, meant_name

SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
UNSET = ("", "~", "null")


def load(path: str, parameters: Mapping[str, Parameter], options: Collection[str]) -> dict[str, Any]:
    """The file's settings. Scalars stay text, as in flags: YAML's own typing turns a class named `no` into false."""
    try:
        with Path(path).expanduser().open("rb") as stream:
            document = yaml.load(stream, Loader=yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InvalidParameterError(f"Cannot read the config {path}: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise InvalidParameterError(f"The config {path} must hold lines such as `label_col: y`.")
    config = {key.replace("-", "_"): value for key, value in document.items()}
    for key in config:
        if key not in parameters and key not in options:
            advice = suggest(meant_name(key, parameters), sorted([*parameters, *options]))
            raise InvalidParameterError(f"Unknown setting {key!r} in {path}. {advice}")
    return {key: value for key, value in config.items() if value not in UNSET}


def as_flags(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[str]:
    """Settings spelled as flags, so that the parser checks both alike."""
    flags = []
    for key, value in config.items():
        flag = flag_of(key)
        if isinstance(defaults[key], bool):
            flags += [flag] if _switch(key, value) else []
        elif isinstance(value, dict):
            flags += [f"{flag}={name}={item}" for name, item in value.items()]
        elif isinstance(value, list) and isinstance(defaults[key], list):
            flags += [f"{flag}={item}" for item in value]
        else:
            flags.append(f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}")
    return flags


def as_parameter(parameter: Parameter, value: Any) -> Any:
    """A flag's or the config's value, as the sampler takes it."""
    if parameter.is_switch:
        return _switch(parameter.name, value)
    if isinstance(value, dict):
        return {label: int(rows) if str(rows).isdecimal() else rows for label, rows in value.items()}
    return parameter.parse(value) if isinstance(value, str) else value


def _switch(name: str, value: object) -> bool:
    if str(value).lower() not in SWITCH_WORDS:
        raise InvalidParameterError(f"`{name}` must be true or false, not {value!r}.")
    return SWITCH_WORDS[str(value).lower()]
