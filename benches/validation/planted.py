"""The two lists against effects planted in real tables: the tables of docs/validation.md, as Markdown.

python benches/validation/planted.py STUDIES --planter FOLDER [--studies imsms,ecam] [--samples 40,200] [--replicates N]

FOLDER holds the module `planted`, which chooses the samples, plants the effects and scores the lists.
"""

import argparse
import csv
import importlib
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Rows = list[dict[str, str]]


def write_study(table: pd.DataFrame, outcome: np.ndarray, folder: Path) -> None:
    """As sparse BIOM, which is far quicker to write than text."""
    counts = table.to_numpy()
    rows, columns = counts.nonzero()
    biom = {
        "rows": [{"id": name} for name in table.index],
        "columns": [{"id": name} for name in table.columns],
        "matrix_type": "sparse",
        "shape": counts.shape,
        "data": list(zip(rows.tolist(), columns.tolist(), counts[rows, columns].tolist(), strict=True)),
    }
    (folder / "table.biom").write_text(json.dumps(biom))
    pd.DataFrame({"y": outcome}, table.columns).to_csv(folder / "metadata.tsv", sep="\t", index_label="id")


def read_rows(path: Path) -> Rows:
    csv.field_size_limit(1 << 30)
    with path.open() as text:
        return list(csv.DictReader(text, delimiter="\t"))


def run_test(program: str, folder: Path, tree: Path, prevalence: str) -> tuple[Rows, Rows]:
    """The features' rows and the clades'. POST's grid plays no part in the lists, so it is left out."""
    command = [
        *(program, "test", "--table", folder / "table.biom", "--tree", tree, "--metadata", folder / "metadata.tsv"),
        *("--outcome", "y", "--min-prevalence", prevalence, "--c", "0", "--threads", "1"),
        *("--output", folder / "features.tsv", "--clades", folder / "clades.tsv"),
    ]
    subprocess.run(command, capture_output=True, check=True)
    return read_rows(folder / "features.tsv"), read_rows(folder / "clades.tsv")


def true_effects(counts: np.ndarray, kept: float, is_absent: bool) -> dict[str, float]:
    """The log2 fold changes that thinning one group leads to, for a feature with these `counts` before it."""
    if is_absent:
        return {"abundance": 0.0, "presence": -1.0, "both": -1.0}
    present = counts[counts > 0]
    thinned = np.random.default_rng(0).binomial(present, kept, (200, len(present)))
    abundance = np.log2(thinned[thinned > 0]).mean() - np.log2(present).mean()
    presence = np.log2((thinned > 0).mean())
    return {"abundance": abundance, "presence": presence, "both": abundance + presence}


def coverage(rows: Rows, before: pd.DataFrame, planted: Any, scenario: str, kept: float) -> dict[str, list[bool]]:
    """Whether each interval covers the truth, for the features in a fifth of the samples before the planting."""
    covers: dict[str, list[bool]] = defaultdict(list)
    is_case, counts, after = planted.y == 1, before.to_numpy(), planted.table.to_numpy()
    for row in rows:
        place = before.index.get_loc(row["feature_id"])
        if row["feature_effect"] == "NA" or (counts[place] > 0).mean() < 0.2:
            continue
        low, high = float(row["feature_effect_low"]), float(row["feature_effect_high"])
        if row["feature_id"] not in planted.causal:
            covers["unchanged"].append(low <= 0 <= high)
            continue
        left = [after[place, group].sum() / max(1, counts[place, group].sum()) for group in (is_case, ~is_case)]
        sign = 1 if left[0] < left[1] else -1
        truth = true_effects(counts[place], kept, scenario == "absent")[row["feature_differs_in"]]
        covers["planted"].append(low <= sign * truth <= high)
        if scenario != "absent" and np.median(counts[place][counts[place] > 0]) * kept >= 5:
            covers["fold"].append(low <= sign * np.log2(kept) <= high)
    return covers


def cell(arguments: argparse.Namespace, setting: tuple[str, int, str]) -> str:
    sys.path.insert(0, str(arguments.planter))
    planter = importlib.import_module("planted")
    study, samples, scenario = setting
    table, _, nodes = planter.subset(arguments.folder / study, samples, np.random.default_rng(arguments.seed))
    scores, covers = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for replicate in range(arguments.replicates):
            random = np.random.default_rng([arguments.seed, replicate])
            planted = planter.plant(table, nodes, scenario, arguments.kept, random)
            write_study(planted.table, planted.y, Path(scratch))
            tree = arguments.folder / study / "tree.nwk"
            rows, clades = run_test(arguments.phylopost, Path(scratch), tree, arguments.min_prevalence)
            named = [row for row in rows if row["feature_q_value"] != "NA" and float(row["feature_q_value"]) < 0.05]
            lists = {
                "features": [[row["feature_id"]] for row in named],
                "clades": [json.loads(clade["members"]) for clade in clades],
            }
            for name, found in lists.items():
                scores[name].append(planter.score(found, planted))
            tested = sum(row["feature_id"] in planted.causal for row in rows)
            scores["causal"].append(
                {"tested": tested, "true": sum(row["feature_id"] in planted.causal for row in named)}
            )
            for kind, results in coverage(rows, table, planted, scenario, arguments.kept).items():
                covers[kind] += results
    causal, features, clades = (pd.DataFrame(scores[name]) for name in ("causal", "features", "clades"))
    cells = [
        *(f"{causal[name].mean():.1f}" for name in ("tested", "true")),
        f"{features['false'].mean():.3f} ± {features['false'].sem():.3f}",
        f"{clades['discoveries'].mean():.1f}",
        f"{clades['false'].mean():.3f} ± {clades['false'].sem():.3f}",
        *(f"{clades[name].mean():.2f}" for name in ("found", "covered", "excess")),
        *(f"{sum(covers[kind])}/{len(covers[kind])}" for kind in ("planted", "fold", "unchanged")),
    ]
    return f"| {study} | {samples} | {scenario} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of the studies")
    parser.add_argument("--planter", type=Path, required=True)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--studies", default="imsms,risk_crohns,ecam,meerkat")
    parser.add_argument("--samples", default="40,200,500")
    parser.add_argument("--scenarios", default="null,clade,absent,half,mixed,scattered,shift")
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--kept", type=float, default=0.15, help="the share of the reads that thinning leaves")
    parser.add_argument("--min-prevalence", default="0.1")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()

    print(
        "| Study | Samples | Scenario | Causal features tested | found | False | Clades | False | Planted clades found "
        "| Causal features covered | Others among the members | Intervals that cover: planted | the thinning "
        "| unchanged |"
    )
    print("|" + " --- |" * 14)
    settings = [
        (study, int(samples), scenario)
        for study in arguments.studies.split(",")
        for samples in arguments.samples.split(",")
        for scenario in arguments.scenarios.split(",")
    ]
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(cell, arguments), settings):
            print(line, flush=True)


if __name__ == "__main__":
    main()
