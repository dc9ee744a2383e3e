"""Flags and config files. Nothing here starts Spark."""

import shlex

import pytest
import yaml

from smote_enc_spark import InvalidParameterError, OutputError
from smote_enc_spark.cli import main
from smote_enc_spark.cli.arguments import parse
from smote_enc_spark.cli.inputs import build_sampler
from smote_enc_spark.samplers import METHODS, SMOTEENC, command_flags
from tests.support.commands import get_error_message, job
from tests.support.faults import assert_contains
from tests.support.services import ROOT


def configured(tmp_path, text, *flags, command="resample"):
    (tmp_path / "job.yaml").write_text(text, encoding="utf-8")
    return parse([command, "--config", str(tmp_path / "job.yaml"), *flags])


@pytest.mark.parametrize("command", ["resample", "evaluate"])
def test_help_shows_every_parameter_of_every_method(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    shown = capsys.readouterr().out
    assert stop.value.code == 0
    assert all(f"--{name.replace('_', '-')}" in shown for method in METHODS.values() for name in method.parameters())


def test_flags_config_and_keywords_make_the_same_sampler(tmp_path):
    keywords = SMOTEENC(label_col="y", id_cols=["a", "b"], sampling_strategy={"no": 7}, k_neighbors=3, lineage=True)
    flags = "resample --input x --label-col y --id-cols a,b --sampling-strategy no=7 --k-neighbors 3 --lineage"
    config = "input: x\nlabel_col: y\nid_cols: [a, b]\nsampling_strategy: {no: 7}\nk_neighbors: 3\nlineage: true"
    assert build_sampler(parse(flags.split())).get_params() == keywords.get_params()
    assert build_sampler(configured(tmp_path, config)).get_params() == keywords.get_params()


def test_each_constraint_is_a_flag_of_its_own_or_an_item_of_the_config(tmp_path):
    rules = ("a in (1, 2)", "b >= a")
    flags = job("--input=x", *(f"--constraints={rule}" for rule in rules))
    assert build_sampler(parse(flags)).constraints == rules
    config = "input: x\nlabel_col: y\nconstraints:"
    assert build_sampler(configured(tmp_path, f"{config}\n- a in (1, 2)\n- b >= a")).constraints == rules
    assert build_sampler(configured(tmp_path, f"{config} a in (1, 2)")).constraints == rules[:1]


def test_the_published_method_has_a_name():
    sampler = build_sampler(parse(job("--input=x", "--method=smote-enc-published")))
    assert repr(sampler) == repr(SMOTEENC.published(label_col="y", id_cols=["id"]))


@pytest.mark.parametrize("strategy", ["300%", 0.5, ["2"], {">=50K": 7, "it's": 9}])
def test_the_flags_that_a_sampler_prints_make_the_same_sampler(strategy):
    odd = {"id_cols": ["a b", "c"], "constraints": ["-a < 0", "b in ('x', 1)"], "random_state": -1, "max_ratio": 2}
    sampler = METHODS["smote-nc"](label_col="$y", sampling_strategy=strategy, lineage=True, **odd)
    assert repr(build_sampler(parse(["resample", "--input=x", *shlex.split(command_flags(sampler))]))) == repr(sampler)


def test_flags_override_the_config(tmp_path):
    config = "input: x\nk_neighbors: 3\nlineage: true\noverwrite: yes\nspark_conf: {a: 1}"
    args = configured(tmp_path, config, "--k-neighbors=7", "--no-lineage", "--no-overwrite", "--input-table=t")
    assert args.parameters == {"k_neighbors": 7, "lineage": False}
    assert (args.input, args.input_table, args.overwrite, args.spark_conf) == (None, "t", False, ["a=1"])


def test_evaluate_takes_the_config_of_a_job(tmp_path):
    assert configured(tmp_path, "input: x\noutput: z\nlabel_col: y", command="evaluate").input == "x"


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_configs_are_valid(path):
    assert build_sampler(parse(["resample", "--config", str(path)])).label_col == "status"


def test_the_bundle_calls_the_entry_point_with_valid_flags():
    bundle = yaml.safe_load((ROOT / "conf" / "databricks.yml").read_text())
    task = bundle["resources"]["jobs"]["resample"]["tasks"][0]["python_wheel_task"]
    assert f"\n{task['entry_point']} = " in (ROOT / "pyproject.toml").read_text()
    assert build_sampler(parse(task["parameters"])).label_col == "${var.label_col}"


@pytest.mark.parametrize(
    ("argv", "value"),
    [
        (job("--input=x", "--output=z", "--k-neighbours=3"), "'--k-neighbors'?"),
        (job("--input=x", "--output=z", "--exclude-cols=a"), "'--passthrough-cols'?"),
        (job("--input=x", "--output=z", "--method=smote-enc-published", "--rounding=observed"), "--rounding='type'"),
        (job("--input=x", "--output=z", "--k-neighbors=many"), "--k-neighbors"),
        (job("--input=x", "--output=z", "--scaling=minmax"), "--scaling"),
        (job("--input=x", "--output=z", "--method=smote-x"), "'smote-x'"),
        (job("--input=x", "--output=z", "--method=smote-nc", "--association=woe"), "--association"),
        (job("--input", "a.csv", "b.csv"), "'b.csv'"),
        (job("--output=z"), "--input-table"),
        (job("--input=x"), "--output-table"),
        (job("--input=x", "--output=z", "--partition-by=y"), "--partition-by"),
        (job("--input=x", "--output=z", "--report=dbfs:/a.html"), "dbfs:/a.html"),
        (job("--config=absent.yaml"), "absent.yaml"),
        (["resample", "--input=x", "--output=z"], "--label-col"),
    ],
)
def test_command_exits_with_status_2_on_wrong_usage(argv, value):
    assert value in get_error_message(argv, InvalidParameterError)


@pytest.mark.parametrize("path", [ROOT, f"file:{ROOT}/Makefile/a.html"])
def test_command_rejects_unwritable_report(path):
    assert_contains(
        get_error_message(job("--input=x", "--output=z", f"--report={path}"), OutputError), "--report", ROOT
    )


@pytest.mark.parametrize("flag", ["--filter", "--where", "--wait", "--limit"])
def test_command_suggests_no_dissimilar_flag(flag):
    assert "?" not in get_error_message(job("--input=x", "--output=z", flag, "a"), InvalidParameterError)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("k_neighbours: 3", "'k_neighbors'?"),
        ("exclude: a", "'passthrough_cols'?"),
        ("a: [", "line 1"),
        ("- a", "job.yaml"),
        ("quiet: 2", "'2'"),
    ],
)
def test_a_faulty_config_is_one_message(tmp_path, text, value):
    (tmp_path / "job.yaml").write_text(text)
    assert value in get_error_message(job("--config", tmp_path / "job.yaml"), InvalidParameterError)
