"""How a parameter is declared and checked. `parameters.py` declares them."""

import dataclasses
import inspect
import numbers
import re
import shlex
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

from smote_enc_spark.errors import InvalidParameterError, close_match, suggest

T = TypeVar("T")
Self = TypeVar("Self", bound="Options")


@dataclass(frozen=True)
class ValueType:
    """A type of value. Both functions raise ValueError for what is not `expected`."""

    expected: str
    metavar: str
    check: Callable[[Any], Any]
    from_text: Callable[[str], Any] = str
    advice: Callable[[Any], str] = lambda _: ""
    """A sentence for the refusal of a value."""
    to_text: Callable[[Any], str] = lambda value: ",".join(value) if isinstance(value, tuple) else str(value)
    repeats: bool = False
    """Whether its flag is given once for each item, since an item may hold commas."""


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    help: str
    kind: ValueType
    synonyms: tuple[str, ...]
    """What other tools call it, without an ending such as `_cols`."""

    @property
    def metavar(self) -> str:
        return self.kind.metavar

    @property
    def is_switch(self) -> bool:
        return self.kind is SWITCH

    @property
    def explained(self) -> str:
        return f"{self.help} Takes {self.kind.expected}."

    def check(self, value: Any) -> Any:
        """The value in its plain form, or a refusal."""
        return self._refusing(self.kind.check, value)

    def parse(self, text: str) -> Any:
        """The value that a flag's text stands for."""
        return self.check(self._refusing(self.kind.from_text, text))

    def as_flags(self, value: Any) -> list[str]:
        """The words of a command line that give it this value."""
        if self.is_switch:
            return [flag_of(self.name)] * value
        texts = value if self.kind.repeats else [self.kind.to_text(value)]
        return [f"{flag_of(self.name)}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}" for text in texts]

    def _refusing(self, convert: Callable[[Any], Any], value: Any) -> Any:
        try:
            return convert(value)
        except ValueError:
            found = "it is missing" if value is None else f"got {value!r}"
            raise InvalidParameterError(
                f"`{self.name}` must be {self.kind.expected}, but {found}. {self.kind.advice(value)}".strip()
            ) from None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def require(holds: bool, value: T) -> T:
    if not holds:
        raise ValueError(value)
    return value


def is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _names(value: Any) -> tuple[str, ...]:
    if value is None or isinstance(value, str):
        return () if value is None else (value,)
    names = tuple(require(isinstance(value, Iterable), value))
    return require(all(isinstance(name, str) for name in names), tuple(dict.fromkeys(map(str, names))))


def _names_or_positions(value: Any) -> tuple[str, ...]:
    """Positions and masks, which scikit-learn's users give for X, become the positions as text."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = [item.item() if hasattr(item, "item") else item for item in value]
        if all(isinstance(item, bool) for item in value):
            value = [at for at, is_listed in enumerate(value) if is_listed]
        value = [str(item) if is_number(item, int) else item for item in value]
    return _names(value)


def whole_number(low: int, high: int) -> ValueType:
    def check(value: Any) -> int:
        return int(require(is_number(value, numbers.Integral) and low <= value <= high, value))

    return ValueType(f"a whole number from {low:,} to {high:,}", "N", check, int)


def choice(options: Collection[str | None]) -> ValueType:
    """`options` may be a table of parts. It is looked up at each check, so an entry that is added later counts."""
    words = [option or "none" for option in options]

    def check(value: Any) -> str | None:
        return None if value in (None, "none") and None in options else str(require(value in list(options), value))

    expected = f"one of {', '.join(map(repr, options))}"
    return ValueType(expected, "{" + ",".join(words) + "}", check, advice=lambda value: close_match(value, words))


def optional(kind: ValueType) -> ValueType:
    return dataclasses.replace(kind, check=lambda value: None if value is None else kind.check(value))


COLUMN = ValueType("the name of a column", "COLUMN", lambda value: require(isinstance(value, str), value))
COLUMNS = ValueType(
    "a list of column names", "A,B", _names_or_positions, lambda text: [n.strip() for n in text.split(",") if n.strip()]
)
CONDITIONS = ValueType("a list of SQL conditions", "SQL", _names, repeats=True)
SWITCH = ValueType("true or false", "", lambda value: require(isinstance(value, bool), value), lambda t: t == "true")
SHARE = ValueType(
    "a number above 0 and at most 1",
    "SHARE",
    lambda value: float(require(is_number(value, numbers.Real) and 0 < value <= 1, value)),
    float,
)


def parameter(default: Any, kind: ValueType, help: str, synonyms: tuple[str, ...] = ()) -> Any:
    return dataclasses.field(default=default, metadata={"kind": kind, "help": help, "synonyms": synonyms})


def meant_name(unknown: str, parameters: Mapping[str, Parameter]) -> str:
    """The parameter that has this meaning, or else `unknown`. By spelling, `exclude_cols` would pass for `id_cols`."""
    stem = re.sub(r"(?<=.)(col|column|feature|name)s?$", "", re.sub("[_-]", "", unknown).casefold())
    return next((name for name, item in parameters.items() if stem in item.synonyms), unknown)


@dataclass(kw_only=True, eq=False)
class Options:
    """A subclass declares its fields with `parameter`. Each is then checked, however it is set."""

    def __new__(cls: type[Self], *positional: Any, **keywords: Any) -> Self:
        if positional:
            raise InvalidParameterError(f"{cls.__name__} takes keywords only, as in {cls.__name__}(label_col='y').")
        known = cls.parameters()
        for name in keywords:
            if name not in known:
                advice = suggest(meant_name(name, known), known)
                raise InvalidParameterError(f"{cls.__name__} has no parameter {name!r}. {advice}")
        return super().__new__(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        declared = self.parameters().get(name)
        super().__setattr__(name, declared.check(value) if declared else value)

    def __post_init__(self) -> None:
        """A subclass refuses here the values that exclude each other."""

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return dict(_declared(cast(type, cls)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`deep` is for scikit-learn. No parameter has any of its own."""
        return {name: getattr(self, name) for name in self.parameters()}

    def flags(self) -> list[str]:
        """The parameters that differ from their defaults, as flags for a shell."""
        values = zip(self.parameters().values(), self.get_params().values(), strict=True)
        return [flag for item, value in values if value != item.default for flag in item.as_flags(value)]

    def set_params(self: Self, **parameters: Any) -> Self:
        """Sets all of them, or if one is refused, none."""
        vars(self).update(dataclasses.replace(self, **parameters).get_params())
        return self

    def __sklearn_clone__(self: Self) -> Self:
        """scikit-learn's own way expects a constructor that stores its arguments unchecked."""
        return dataclasses.replace(self)


@cache
def _declared(cls: Any) -> dict[str, Parameter]:
    return {f.name: Parameter(f.name, f.default, **f.metadata) for f in dataclasses.fields(cls) if f.init}


def with_parameter_help(cls: type[Self]) -> type[Self]:
    """Lists the parameters in the class's docstring."""
    cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{parameter_help(cls)}"
    return cls


def parameter_help(cls: type[Options]) -> str:
    entries = (
        f"{name} (default: {item.default!r})\n{textwrap.indent(textwrap.fill(item.explained, 100), '    ')}"
        for name, item in cls.parameters().items()
    )
    return "\n".join(["Parameters", "----------", *entries])
