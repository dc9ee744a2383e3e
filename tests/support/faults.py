"""Fault injection at a phase of a run, and assertions on errors."""

import logging
from contextlib import contextmanager

import pytest


def inject_at_phase(monkeypatch, phase, action):
    """Call `action()` each time that the command enters `phase`."""

    def call_action(record):
        if getattr(record, "phase", None) is phase:
            action()
        return True

    logger = logging.getLogger("smote_enc_spark")
    monkeypatch.setattr(logger, "filters", [*logger.filters, call_action])


def assert_contains(message, *values):
    assert [value for value in values if str(value) not in str(message)] == [], message


@contextmanager
def raises_with(expected_class, *values):
    """Expect `expected_class`, with each of `values` (names, counts, paths, flags) in its message."""
    with pytest.raises(expected_class) as raised:
        yield raised
    assert_contains(raised.value, *values)
