"""Null outcomes on real studies: the tables of docs/validation.md and docs/designs.md, as Markdown.

python benches/validation/nulls.py STUDIES [--only PATTERN] [--replicates N] [-- more options of calibrate]
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Change = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]

# A few samples may happen to be easy ones, so such rows share their replicates among several subsets.
SUBSETS = 5


@dataclass(frozen=True)
class Row:
    """One row of a table. `change` makes its metadata from the study's."""

    study: str
    name: str
    options: tuple[str, ...]
    change: Change | None = None
    subsets: int = 1
    as_proportions: bool = False
    filters: tuple[str, ...] = ("0", "0.1")


def model(outcome: str, covariates: str = "", *more: str) -> tuple[str, ...]:
    return ("--outcome", outcome, *(("--covariates", covariates) if covariates else ()), *more)


def labels(share: float, samples: int | None = None) -> Change:
    """Makes this share of the samples cases, after drawing so many samples if asked."""

    def change(metadata: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        kept = metadata.sample(samples or len(metadata), random_state=random)
        return kept.assign(y=(np.arange(len(kept)) < round(share * len(kept))).astype(int))

    return change


def log_normal(metadata: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return metadata.assign(y=random.lognormal(size=len(metadata)))


def strong_covariate(metadata: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    x = random.normal(size=200)
    return metadata.sample(200, random_state=random).assign(x=x, y=(5 * x > random.logistic(size=200)).astype(int))


def level_of_controls(metadata: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    place = np.arange(60)
    return metadata.sample(60, random_state=random).assign(
        x=np.where(place < 25, "a", "b"), y=(place >= 43).astype(int)
    )


def independent_rows() -> Iterator[Row]:
    yield Row("imsms", "bmi; age + sex + site", model("bmi", "age + sex + site"))
    yield Row("imsms", "disease; age + sex + site", model("disease", "age + sex + site"))
    yield Row("risk_crohns", "antibiotics; age + sex", model("antibiotics", "age + sex"))
    yield Row("meerkat", "tuberculosis; age + season", model("tb_stage", "age_days + season", "--case", "Diseased"))
    yield Row("imsms", "3 against 3", model("y"), labels(0.5, 6), SUBSETS)
    yield Row("imsms", "n = 200, a covariate with a logit slope of 5", model("y", "x"), strong_covariate, SUBSETS)
    yield Row("imsms", "n = 60, 25 in a level without cases", model("y", "x"), level_of_controls, SUBSETS)
    for study in ("imsms", "risk_crohns"):
        yield Row(study, "log-normal outcome", model("y"), log_normal)
        yield Row(study, "5% cases", model("y"), labels(0.05))
        yield Row(study, "n = 10", model("y"), labels(0.5, 10), SUBSETS)
        yield Row(study, "n = 30", model("y"), labels(0.5, 30), SUBSETS)
        half = Row(study, "cases at half depth", model("y", "", "--case-depth", "0.5"), labels(0.5))
        yield half
        yield replace(half, name="cases at half depth, proportions", as_proportions=True)
    yield Row("risk_crohns", "cases at a fifth of the depth", model("y", "", "--case-depth", "0.2"), labels(0.5))
    yield Row(
        "risk_crohns", "cases at three quarters of the depth", model("y", "", "--case-depth", "0.75"), labels(0.5)
    )


def design_rows() -> Iterator[Row]:
    subjects = [
        ("ecam", "delivery", "sex"),
        ("ecam", "month", "delivery + sex"),
        ("meerkat", "subject_trait", "season"),
        ("meerkat", "time_of_day", "age_days + season"),
    ]
    for study, outcome, covariates in subjects:
        options = model(outcome, covariates, "--subject", "subject")
        row = Row(study, f"subjects: {outcome}; {covariates}", options, subject_trait)
        yield row
        yield replace(row, name=f"ignoring {row.name}", options=(*options, "--ignore-subjects"), filters=("0.1",))
    yield Row("imsms", "groups: site; age + sex", model("site", "age + sex"))


def subject_trait(metadata: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Adds a normal value for each subject."""
    codes, subjects = pd.factorize(metadata["subject"])
    return metadata.assign(subject_trait=random.normal(size=len(subjects))[codes])


def calibrate(row: Row, prevalence: str, subset: int, arguments: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    folder = arguments.studies / row.study
    table = folder / "table.tsv.gz"
    if row.as_proportions:
        proportions = scratch / f"{row.study}.tsv"
        if not proportions.exists():
            counts = pd.read_csv(table, sep="\t", index_col=0)
            (counts / counts.sum()).fillna(0).to_csv(proportions, sep="\t", float_format="%.6g")
        table = proportions
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0, dtype=str)
    if row.change:
        metadata = row.change(metadata, np.random.default_rng(subset))
    metadata.to_csv(scratch / "metadata.tsv", sep="\t")
    command = [
        *(arguments.phylopost, "calibrate", "--table", table, "--tree", folder / "tree.nwk"),
        *("--metadata", scratch / "metadata.tsv", "--summary", scratch / "summary.json", *row.options),
        *("--min-prevalence", prevalence, "--planted", "0", "--seed", str(subset + 1)),
        *("--replicates", str(arguments.replicates // row.subsets), *arguments.more),
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(run.stderr)
    return json.loads((scratch / "summary.json").read_text())["null_errors"]


def cells(runs: list[dict[str, Any]]) -> list[str]:
    shares = np.mean([[level["share"] for level in run["type_one"]] for run in runs], axis=0)
    lists = [np.mean([run[name]["share"] for run in runs]) for name in ("any_clade", "any_feature", "any_discovery")]
    return [f"{shares[0]:.3f}", f"{shares[2]:.4f}", *(f"{share:.3f}" for share in lists)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, help="the folder with imsms, risk_crohns, meerkat and ecam")
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--only", default="", help="a regular expression for the start of a row: study, name, filter")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("more", nargs="*", help="more options of calibrate, after --")
    arguments = parser.parse_intermixed_args()

    print("| Study | Outcome | Filter | p < 0.05 | p < 0.001 | Any clade | Any feature | Any hit |")
    print("|" + " --- |" * 8)
    with tempfile.TemporaryDirectory() as scratch:
        for row in [*independent_rows(), *design_rows()]:
            for prevalence in row.filters:
                label = f"{row.study} | {row.name} | {prevalence}"
                if re.search(arguments.only, label):
                    runs = [
                        calibrate(row, prevalence, subset, arguments, Path(scratch)) for subset in range(row.subsets)
                    ]
                    print(f"| {label} | {' | '.join(cells(runs))} |", flush=True)


if __name__ == "__main__":
    main()
