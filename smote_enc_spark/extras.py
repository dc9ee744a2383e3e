"""The optional dependencies, by the extra of `pyproject.toml` that installs them."""

from importlib.util import find_spec

from smote_enc_spark.errors import MissingDependencyError

# Extra: {import name: distribution name}.
EXTRAS = {
    "spark": {"pyspark": "pyspark"},
    "svm": {"sklearn": "scikit-learn"},
    "report": {"sklearn": "scikit-learn", "scipy": "scipy", "matplotlib": "matplotlib"},
}


def find_missing_packages(extra: str) -> list[str]:
    """Return the distribution names of the packages of `extra` that are not installed. Nothing is imported."""
    return [distribution for module, distribution in EXTRAS[extra].items() if find_spec(module) is None]


def require_extra(extra: str, reason: str) -> None:
    """Raise `MissingDependencyError` if `extra` is not installed. `reason` is a sentence that says what needs it."""
    if missing := find_missing_packages(extra):
        raise MissingDependencyError(f"{reason} Install the [{extra}] extra: pip install {' '.join(missing)}")
