import re

from smote_enc_spark import SMOTEENC
from smote_enc_spark.evaluation.methods import choose_methods
from smote_enc_spark.method.variants import VARIANTS
from tests.conftest import ROOT


def run_page(name, spark):
    page = (ROOT / name).read_text(encoding="utf-8")
    namespace = {"spark": spark}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), namespace)
    return page, namespace


def test_the_readme_example_prints_what_it_shows(spark, capsys):
    page, namespace = run_page("README.md", spark)
    assert capsys.readouterr().out.startswith(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1])
    assert namespace["balanced"].count() == 1900


def test_the_way_from_pandas_to_spark_runs(spark):
    namespace = run_page("docs/in_memory.md", spark)[1]
    assert len(namespace["from_spark"]) == len(namespace["balanced"]) > 1000
    assert namespace["search"].best_score_ > namespace["loans"]["defaulted"].mean()


def test_the_worked_example_runs(spark):
    assert run_page("docs/method.md", spark)[1]["sampler"].class_counts_ == {"maj": 3, "min": 2}


def test_the_example_variant_plugs_in(spark, monkeypatch):
    monkeypatch.setitem(VARIANTS, "safe", None)  # So that the page's entry is taken out again.
    run_page("docs/architecture.md", spark)
    df = spark.range(60).selectExpr(
        "id", "if(id < 10, id, if(id < 14, id * 10, id * 3 + 70)) * 1D as x", "id < 14 as y"
    )
    sampler = SMOTEENC(label_col="y", id_cols=["id"], lineage=True, variant="safe")
    assert {row._base for row in sampler.fit_resample(df).where("_synthetic").collect()} == set(range(10))
    assert "safe found 10 bases" in str(sampler.summary_)
    assert choose_methods(["smote-enc-safe"], SMOTEENC(label_col="y"))["smote-enc-safe"].variant == "safe"
    sampler.unpersist()


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(p, link) for p in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", p.read_text(encoding="utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
