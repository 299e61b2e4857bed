"""Options, results, errors and interruption."""

import json
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import threading
import time
import typing

import numpy as np
import pandas as pd
import pytest
import skbio

import phylopost
from conftest import COMMAND, EXAMPLE, ROOT, assert_same_numbers, command_results, read_frame, shared
from phylopost import _native


@pytest.mark.parametrize(
    ("study", "table_name", "outcome", "case", "covariates"),
    [("bv", "table.tsv", "GC", "BV", "mRace"), ("imsms", "table.tsv.gz", "disease", "MS", "age + sex + site")],
)
def test_real_studies_give_the_commands_numbers(study, table_name, outcome, case, covariates):
    table, tree, metadata = (shared(f"studies/{study}/{name}") for name in [table_name, "tree.nwk", "metadata.tsv"])
    objects = read_frame(table), skbio.TreeNode.read(str(tree)), read_frame(metadata)
    results = phylopost.test(*objects, outcome=outcome, case=case, covariates=covariates, min_prevalence=0)
    files = ["--table", table, "--tree", tree, "--metadata", metadata]
    model = ["--outcome", outcome, "--case", case, "--covariates", covariates]
    assert_same_numbers(results, command_results(*files, *model, "--min-prevalence", "0"))


def test_keywords_are_the_commands_flags(table, tree, metadata):
    results = phylopost.test(
        table,
        tree,
        metadata,
        outcome=["group", "score"],
        where={"sex": ["female", "male"]},
        c=np.array([0.02, 0.04]),
        as_published=True,
        exact=False,
        adjust="holm",
        threads=None,
        per_c=True,
        neighbours="both",
        permutations=99,
    )
    files = ["--table", EXAMPLE / "table.tsv", "--tree", tree, "--metadata", EXAMPLE / "metadata.tsv"]
    flags = "--outcome group,score --c 0.02,0.04 --as-published --adjust holm --per-c --neighbours both"
    assert_same_numbers(results, command_results(*files, *flags.split(), "--permutations=99"))


@pytest.mark.parametrize(("name", "options"), [("test", "Options"), ("calibrate", "CalibrationOptions")])
def test_the_types_name_every_option(name, options):
    named = typing.get_type_hints(getattr(phylopost, options)).keys() | getattr(phylopost, name).__annotations__.keys()
    assert named - {"row_ids", "column_ids", "quiet", "options", "return"} | {"outcomes"} == set(_native.keywords(name))


def test_calibrate_gives_the_commands_figures(table, tree, metadata):
    found = phylopost.calibrate(table, tree, metadata, outcome="group", samples=[40, 120], planted=1, replicates=20)
    files = [f"--table={EXAMPLE / 'table.tsv'}", f"--tree={tree}", f"--metadata={EXAMPLE / 'metadata.tsv'}"]
    flags = ["--outcome=group", "--samples=40,120", "--planted=1", "--replicates=20"]
    printed = subprocess.run([COMMAND, "calibrate", *files, *flags], capture_output=True, text=True, check=True)
    assert repr(found) == printed.stdout.rstrip()
    assert list(found.power["samples"]) == [40, 120] * 3
    assert found.power["feature_power_share"].iloc[-1] > found.power["feature_power_share"].iloc[0]
    assert found.qq_plot.startswith("<svg")
    assert found.power_plot.startswith("<svg")


def test_max_q_leaves_out_rows(table, tree, metadata):
    every, some = (phylopost.test(table, tree, metadata, outcome="group", max_q=limit) for limit in (None, 0.05))
    assert list(some["feature_id"]) == list(every.query("q_value < 0.05 or feature_q_value < 0.05")["feature_id"])


def test_outcomes_may_be_a_frame(table, tree, metadata):
    results = phylopost.test(table, tree, metadata[["age"]], outcomes=metadata[["group", "score"]][::-1])
    pd.testing.assert_frame_equal(results, phylopost.test(table, tree, metadata, outcome=["group", "score"]))


def test_a_tiny_p_value_is_not_zero():
    random = np.random.default_rng(1)
    level = random.normal(size=2000)
    table = pd.DataFrame(random.poisson(1e4, (30, 2000))).add_prefix("s").add_prefix("f", axis=0)
    table.loc["f0"] = np.round(1e4 * np.exp(level)).astype(int)
    metadata = pd.DataFrame({"level": level}, index=table.columns)
    top = phylopost.test(table, None, metadata, outcome="level", as_published=True).iloc[0]
    assert top.log10_p < -1000
    assert top.p_value == top.q_value == top.single_p_value == np.finfo(float).tiny


def test_the_summary_and_the_report_are_within_reach(table, tree, metadata, tmp_path, capsys):
    results = phylopost.test(table, tree, metadata, outcome="group")
    hits = (results.q_value < 0.05).sum()
    assert results.summary["hits"] == hits > 0
    assert f"POST hits: {hits} at q < 0.05" in capsys.readouterr().err

    last = results.feature_id.iloc[-1]
    results.write_report(tmp_path / "report.html", explain=last)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert len(results.figures(explain=last)) == len(results.figures()) + 1
    assert type(results.head()) is pd.DataFrame

    copy = pickle.loads(pickle.dumps(results))
    assert copy.summary == results.summary
    with pytest.raises(RuntimeError, match="pickled"):
        copy.report()


@pytest.mark.parametrize(
    ("keywords", "kind", "cause"),
    [
        ({"min_prevalance": 0}, TypeError, "did you mean 'min_prevalence'"),
        ({"exact": "no"}, TypeError, "True or False"),
        ({"tree": 3}, TypeError, "TreeNode"),
        ({"table": np.ones((3, 3))}, TypeError, "row_ids"),
        ({"alpha": 2}, ValueError, "alpha must be"),
        ({"adjust": "fdr"}, ValueError, "possible values: bh"),
        ({"outcome": None}, ValueError, "outcome"),
        ({"outcome": "grop"}, ValueError, 'nearest names are "group"'),
        ({"tree": "absent.nwk"}, FileNotFoundError, "absent.nwk"),
    ],
)
def test_mistakes_raise_ordinary_exceptions(keywords, kind, cause, table, tree, metadata):
    with pytest.raises(kind, match=cause):
        phylopost.test(**{"table": table, "tree": tree, "metadata": metadata, "outcome": "group", **keywords})


def test_another_thread_runs_meanwhile_and_ctrl_c_stops_the_work():
    files = [shared(f"studies/imsms/{name}") for name in ["table.tsv.gz", "tree.nwk", "metadata.tsv"]]
    # The timer can fire only while the GIL is released. Left alone, an exact run takes many minutes.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        phylopost.test(*files, outcome="bmi", min_prevalence=0, exact=True, device="cpu")
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.3)
        if time.process_time() - before < 0.005:
            return
    pytest.fail("the work went on")


def count_rows(table, tree, metadata):
    return len(phylopost.test(table, tree, metadata, outcome="group"))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_run_after_its_parent(table, tree, metadata):
    rows = count_rows(table, tree, metadata)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_rows, (table, tree, metadata)).get(timeout=60) == rows


def test_the_code_in_the_docs_runs(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for page in ["README.md", "docs/python.md"]:
        blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
        exec("\n".join(blocks), {})
    assert (tmp_path / "report.html").exists()


def test_the_clades_are_the_commands_and_survive_a_pickle(table, tree, metadata, tmp_path):
    taxonomy = EXAMPLE / "taxonomy.tsv"
    results = phylopost.test(table, tree, metadata, outcome="group", taxonomy=taxonomy)
    files = ["--table", EXAMPLE / "table.tsv", "--tree", tree, "--metadata", EXAMPLE / "metadata.tsv"]
    command_results(*files, "--taxonomy", taxonomy, "--outcome", "group", "--clades", tmp_path / "clades.tsv")
    printed = pd.read_csv(tmp_path / "clades.tsv", sep="\t", converters={"members": json.loads})
    clades = pickle.loads(pickle.dumps(results)).clades
    assert len(clades) > 1
    pd.testing.assert_frame_equal(clades, printed, check_dtype=False, rtol=1e-5, atol=0)
    assert phylopost.test(table, tree, metadata, outcome="age", alpha=1e-30).clades.shape == (0, printed.shape[1])
