"""Measures a search on a sample, to cut it into blocks and to estimate its work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.runtime import cores
from smote_enc_spark.engines.spark.search.exchange import Exchange, Message
from smote_enc_spark.method.draws import key_limit
from smote_enc_spark.method.search import SAMPLE_ROWS, SearchSpec
from smote_enc_spark.neighbors.blocks import NEIGHBOR, Blocks
from smote_enc_spark.neighbors.cost import PROBES

BLOCK_BYTES = 48 << 20
SMALL_BLOCK_ROWS = 100_000  # A search among so few costs less than the shuffles that would spread it.
LEAST_BLOCKS = 4
SAMPLED_PER_BLOCK = 100
MAX_SAMPLE_BYTES = 128 << 20


def block_rows(spec: SearchSpec) -> int:
    """Few enough that a block, its neighbour lists and all its neighbours' values fit in a worker."""
    per_row = max(8 * spec.space.width, (spec.k + 1) * max(spec.long_row_bytes // 4, NEIGHBOR.itemsize))
    return max(1, min(BLOCK_BYTES // per_row, max(SMALL_BLOCK_ROWS, int(1.1 * spec.rows / LEAST_BLOCKS))))


@dataclass(frozen=True)
class Sampling:
    spec: SearchSpec
    last_key: int
    last_probe_key: int
    """Where one class asks among all, the sample may hold too few of its rows, so some are added to probe with."""
    block_share: float

    @classmethod
    def of(cls, spec: SearchSpec) -> "Sampling":
        wanted = max(SAMPLE_ROWS, SAMPLED_PER_BLOCK * spec.rows // block_rows(spec))
        affordable = MAX_SAMPLE_BYTES // (8 * spec.space.width)
        probe_share = PROBES / spec.askers if spec.askers else 0
        share = min(wanted, affordable) / spec.rows
        return cls(spec, key_limit(share), key_limit(probe_share), block_rows(spec) / spec.rows)


def needs_blocks(spec: SearchSpec) -> bool:
    return spec.rows > block_rows(spec)


def measure(rows: DataFrame, specs: list[SearchSpec], growth: float = 1.0) -> list[SearchSpec]:
    """The specs with their blocks and work. The samples are examined on the executors and stay there.

    A spec is left as it is if it will be small even when its rows have multiplied by `growth`.
    """
    large = {i: Sampling.of(s) for i, s in enumerate(specs) if s.is_worth_measuring(growth) or needs_blocks(s)}
    if not large:
        return specs
    last_key = max(s.last_key for s in large.values())
    probe_keys = ", ".join(f"{s.spec.cls}, {s.last_probe_key}L" for s in large.values())
    sample = rows.where(f"key <= {last_key}L or key <= try_element_at(map({probe_keys}), cls)")
    tasks = min(len(large), cores(rows.sparkSession))
    is_small = len(large) == 1 and not any(needs_blocks(s.spec) for s in large.values())
    samples = Exchange.from_rows(sample, partial(_send_samples, large), in_one_task=is_small)
    findings = {found.address: found.content for found in samples.rounds(tasks, [partial(_examine, large)]).collect()}
    return [replace(spec, **findings.get(i, {})) for i, spec in enumerate(specs)]


def _send_samples(samplings: dict[int, Sampling], rows: pa.Table) -> Iterator[Message]:
    for address, sampling in samplings.items():
        members = sampling.spec.members(rows)
        keys = members["key"].to_numpy()
        probes = (members["cls"].to_numpy() == sampling.spec.cls) & (keys <= sampling.last_probe_key)
        if (taken := probes | (keys <= sampling.last_key)).any():
            yield Message(address, 0, (keys[taken], probes[taken], sampling.spec.space.encode(members.filter(taken))))


def _examine(samplings: dict[int, Sampling], address: int, messages: Iterator[Message]) -> Iterator[Message]:
    sampling = samplings[address]
    metric = sampling.spec.space.metric
    keys, probes, points = map(np.concatenate, zip(*(message.content for message in messages), strict=True))
    order = np.argsort(keys)
    sample = points[order[keys[order] <= sampling.last_key]]
    blocks = Blocks.from_sample(metric.embed(sample), len(sample) * sampling.block_share)
    probes_first = np.lexsort((keys, ~probes))[:SAMPLE_ROWS]
    spec = sampling.spec.measured(points[probes_first], int(probes.sum()) or PROBES)
    yield Message(address, 0, {"blocks": blocks, "work": spec.work, "is_approximate": spec.is_approximate})
