"""The first lines of the report on a resampling."""

from collections.abc import Iterator, Sequence

from smote_enc_spark.reports.changes import SHRUNK, ClassChange
from smote_enc_spark.reports.page import Html, join, percent, tag
from smote_enc_spark.summary import ClassSummary


def finding(classes: Sequence[ClassSummary], changes: Sequence[ClassChange]) -> Html:
    added, removed = sum(item.added for item in classes), sum(item.removed for item in classes)
    if not (added or removed):
        return join(["No rows were added or removed."])
    counts = " and ".join(
        f"{rows:,} rows were {verb}" for rows, verb in ((added, "added"), (removed, "removed")) if rows
    )
    if not changes:
        return join([f"{counts}. No column is a feature, so none is compared."])
    sentences = [*_levels(changes), f"{counts}.", *_new_rows([change for change in changes if change.added])]
    return join([tag("strong", sentences[0]), " ", " ".join(sentences[1:])])


def _levels(changes: Sequence[ClassChange]) -> Iterator[str]:
    losers = [change for change in changes if len(change.clear_losses)]
    if not losers:
        if small := sum(len(change.losses) for change in changes):
            yield f"No large group is lost, but {small:,} of the levels with only a few rows shrank or vanished."
        elif any(len(change.levels) for change in changes):
            yield f"No group is lost: every level keeps at least {SHRUNK:.0%} of its share of its class."
        return
    change = max(losers, key=lambda one: one.clear_losses.iloc[0]["real"] - one.clear_losses.iloc[0]["new"])
    worst, vanished = change.clear_losses.iloc[0], int((change.losses["fate"] == "vanished").sum())
    yield (
        f"In class {change.label}, {worst['column']} = {worst['level']} is {percent(worst['real'])} of the real rows,"
        f" but {percent(worst['new'])} of the {change.side} rows."
    )
    yield f"Of its levels, {len(change.losses) - vanished:,} shrank by over {1 - SHRUNK:.0%} and {vanished:,} vanished."
    if change.levels_are_voted:
        yield 'A vote loses rare levels, and nominal_rule="base" keeps them.'


def _new_rows(raised: Sequence[ClassChange]) -> Iterator[str]:
    if not (added := sum(change.added for change in raised)):
        return
    if invented := sum(change.new_combinations for change in raised):
        yield f"{percent(invented / added)} of the new rows combine levels as no real row of their class does."
    elif any(len(change.levels) for change in raised):
        yield "Every new row has a combination of levels that really occurs."
    copies = sum((change.copy_share or 0) * change.added for change in raised)
    yield f"{percent(copies / added)} of the new rows are copies of a real row."
