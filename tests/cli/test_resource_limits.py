"""The limits on threads, memory and disk space of the Arrow engine. /proc and /sys are imitated in `tmp_path`."""

import ctypes
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from smote_enc_spark import SMOTEENC, RandomOverSampler, ResourceLimitError
from smote_enc_spark.engines.arrow import system_limits
from smote_enc_spark.engines.arrow.memory import machine_bytes
from smote_enc_spark.engines.arrow.threads import cores, in_parallel
from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.evaluation import evaluate
from smote_enc_spark.progress import Phase
from tests.support.commands import contents, counts, get_error_message, printed
from tests.support.faults import assert_contains, inject_at_phase, raises_with

MB, GB = 2**20, 2**30
HOST_CORES, HOST_BYTES = 8, 64 * GB
COMMAND = ["resample", "--input=in.parquet", "--output=out", "--label-col=y", "--engine=arrow"]
V2_MOUNT = "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
V1_MOUNTS = (
    "31 25 0:27 {root} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "32 25 0:28 {root} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
)


@pytest.fixture(autouse=True)
def write_kernel_files(tmp_path, monkeypatch):
    """Imitate a host without swap or cgroup limits, and return a function that adds files to its /proc and /sys."""
    root, read_text = tmp_path / "root", Path.read_text

    def read_redirected_text(path, *args, **kwargs):
        is_kernel_file = path.parts[:2] in (("/", "proc"), ("/", "sys"))
        return read_text(root / path.relative_to("/") if is_kernel_file else path, *args, **kwargs)

    def write_files(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")
        system_limits.get_cpu_limit.cache_clear()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "read_text", read_redirected_text)
    monkeypatch.setattr(pa, "cpu_count", lambda: HOST_CORES)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(HOST_CORES), raising=False)
    host_values, sysconf = {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": HOST_BYTES // 4096}, os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda name: host_values.get(name) or sysconf(name))
    write_files({"proc/meminfo": "SwapTotal:       0 kB"})
    yield write_files
    system_limits.get_cpu_limit.cache_clear()


def make_table(row_count=400, minority_count=40, column_count=3, dtype=float):
    values = np.random.default_rng(0).uniform(0, 10**6, (column_count, row_count)).astype(dtype)
    labels = (np.arange(row_count) < minority_count).astype(int)
    return pa.table({f"x{index}": column for index, column in enumerate(values)} | {"y": labels})


def set_free_bytes(monkeypatch, free_bytes):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_bytes))


@pytest.mark.parametrize(
    ("files", "expected_cores", "expected_bytes"),
    [
        pytest.param(
            {"sys/fs/cgroup/cpu.max": "150000 100000", "sys/fs/cgroup/memory.max": GB}, 2, GB, id="v2 container"
        ),
        pytest.param(
            {
                "proc/self/cgroup": "0::/user.slice/job:1.scope",
                "proc/self/mountinfo": V2_MOUNT,
                "sys/fs/cgroup/user.slice/cpu.max": "max 100000",
                "sys/fs/cgroup/user.slice/memory.max": 2 * GB,
                "sys/fs/cgroup/user.slice/job:1.scope/cpu.max": "300000 100000",
                "sys/fs/cgroup/user.slice/job:1.scope/memory.max": "max",
                "sys/fs/cgroup/other.slice/memory.max": MB,
            },
            3,
            2 * GB,
            id="v2 nested",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "4:memory:/slurm/job\n2:cpu,cpuacct:/batch\n1:name=systemd:/other\n0::/",
                "proc/self/mountinfo": V1_MOUNTS.format(root="/"),
                "sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
                "sys/fs/cgroup/memory/slurm/memory.limit_in_bytes": 4 * GB,
                "sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes": 3 * GB,
                "sys/fs/cgroup/memory/other/memory.limit_in_bytes": MB,
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": -1,
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
                "sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_quota_us": 20000,
                "sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_period_us": 100000,
            },
            1,
            3 * GB,
            id="v1 nested",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "4:memory:/pod\\x2da/app\n2:cpu,cpuacct:/pod\\x2da",
                "proc/self/mountinfo": V1_MOUNTS.format(root="/pod\\134x2da"),
                "sys/fs/cgroup/memory/app/memory.limit_in_bytes": 5 * GB,
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 400000,
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
            4,
            5 * GB,
            id="v1 container",
        ),
        pytest.param(
            {"sys/fs/cgroup/cpu.max": "9900000 100000", "sys/fs/cgroup/memory.max": 2 * HOST_BYTES},
            HOST_CORES,
            HOST_BYTES,
            id="above the host's",
        ),
    ],
)
def test_limits_follow_cgroups(write_kernel_files, files, expected_cores, expected_bytes):
    write_kernel_files(files)
    assert (cores(), machine_bytes()) == (expected_cores, expected_bytes)


def test_machine_bytes_works_without_sysconf(monkeypatch):
    def fill_memory_status(status):
        assert ctypes.c_uint32.from_buffer(status).value == ctypes.sizeof(status) == 64
        ctypes.c_uint64.from_buffer(status, 8).value = 16 * GB
        return 1

    monkeypatch.delattr(os, "sysconf")
    monkeypatch.delattr(os, "sched_getaffinity")
    assert len(SMOTEENC(label_col="y").fit_resample(make_table())) == 720
    assert machine_bytes() > HOST_BYTES
    windll = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=fill_memory_status))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    assert machine_bytes() == 16 * GB


def test_command_lowers_threads_to_fit_memory_and_restores_them(write_kernel_files, monkeypatch):
    """A thread buffers 3 row groups of 336 kB, and 60% of the memory holds those of 2 threads."""
    pq.write_table(make_table(16_000, column_count=20), "in.parquet", row_group_size=2000)
    write_kernel_files({"sys/fs/cgroup/memory.max": 4 * MB + MB // 4})
    thread_counts = []
    inject_at_phase(
        monkeypatch, Phase.WRITE, lambda: thread_counts.extend([cores(), *in_parallel(lambda _: cores(), range(2))])
    )
    printed(COMMAND)
    assert counts("out") == {0: 15_960, 1: 15_960}
    assert thread_counts == [2, 2, 2]
    assert cores() == HOST_CORES


def test_memory_estimate_counts_largest_class_if_oversampled(write_kernel_files):
    pq.write_table(make_table(16_000, column_count=20), "in.parquet")
    write_kernel_files({"sys/fs/cgroup/memory.max": 24 * MB})
    assert "engine: arrow" in printed([*COMMAND, "--dry-run"])
    assert "GB" in get_error_message([*COMMAND, "--sampling-strategy=0=16000", "--dry-run"], InvalidParameterError)


@pytest.mark.parametrize(
    ("dtype", "flags"), [(float, []), (float, ["--method=random-over"]), (int, ["--continuous-features=x0,x1,x2"])]
)
def test_command_rejects_output_larger_than_free_space(tmp_path, monkeypatch, dtype, flags):
    pq.write_table(make_table(dtype=dtype), "in.parquet")
    set_free_bytes(monkeypatch, 10 * GB)
    before = contents(tmp_path)
    for dry_run_flags in (["--dry-run"], []):
        argv = [*COMMAND, "--sampling-strategy=1=50000000040", *flags, *dry_run_flags]
        message = get_error_message(argv, ResourceLimitError)
        assert_contains(message, "--sampling-strategy", "50,000,000,000", "10.0 GB", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("flag", ["--method=smote-enc", "--method=random-over", "--generator=crossover"])
def test_command_accepts_output_that_fits_only_compressed(tmp_path, monkeypatch, flag):
    table = make_table(minority_count=8).append_column("note", pa.array([f"{row:99}" for row in range(400)]))
    pq.write_table(table, "in.parquet")
    argv = [*COMMAND, "--sampling-strategy=1=600000", "--passthrough-cols=note", "--overwrite", flag]
    printed(argv)
    set_free_bytes(monkeypatch, sum(file.stat().st_size for file in (tmp_path / "out").glob("*.parquet")))
    assert "600,000" in printed([*argv, "--dry-run"])


@pytest.mark.parametrize("sampler_class", [SMOTEENC, RandomOverSampler])
def test_fit_resample_rejects_result_larger_than_memory(write_kernel_files, sampler_class):
    frame = make_table().to_pandas()
    sampler = sampler_class(label_col="y", sampling_strategy={1: 100_040})
    write_kernel_files({"sys/fs/cgroup/memory.max": 3 * MB})  # The synthetic rows take 3.2 million bytes.
    for arguments in ([frame], [frame.drop(columns="y").to_numpy(), frame["y"]]):
        with raises_with(ResourceLimitError, "sampling_strategy", "100,000"):
            sampler.fit_resample(*arguments)
    write_kernel_files({"proc/meminfo": "SwapTotal:    1024 kB"})
    assert len(sampler.fit_resample(frame)) == 100_400


def test_evaluate_rejects_training_fold_larger_than_memory(write_kernel_files):
    write_kernel_files({"sys/fs/cgroup/memory.max": MB})
    with raises_with(ResourceLimitError, "random-over", "sampling_strategy"):
        evaluate(make_table(), label_col="y", sampling_strategy={1: 100_000}, methods=["random-over"], model="logistic")
