"""Null outcomes whose cases are sequenced less deeply: a table of docs/validation.md, as Markdown.

python benches/validation/depths.py STUDIES [--only PATTERN] [--replicates N]

Each replicate is a new table of 200 samples, of which a random half lose reads. "Replicates" are 200 draws of 10,000
reads from the mean community of throat, so that they differ by nothing but the luck of sequencing. "Estimates" are
CPM or TPM with an error in each value, which hides the reads.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from planted import write_study

SAMPLES = 200
RATIOS = (0.95, 0.85, 0.75, 0.5, 0.2)
UNITS = ("counts", "proportions", "CPM", "TPM", "estimates", "TPM estimates")


def draw(table: pd.DataFrame, are_replicates: bool, kept: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    if are_replicates:
        community = (table / table.sum()).mean(axis=1).to_numpy()
        counts = random.multinomial(np.round(10_000 * kept).astype(int), community / community.sum()).T
    else:
        counts = table.to_numpy()[:, random.permutation(np.flatnonzero(table.sum() >= 1000))[:SAMPLES]]
        seen = counts.nonzero()
        counts[seen] = random.binomial(counts[seen], kept[seen[1]])
    drawn = pd.DataFrame(counts, table.index).add_prefix("s")
    return drawn[drawn.any(axis=1)]


def in_unit(counts: pd.DataFrame, unit: str, random: np.random.Generator) -> pd.DataFrame:
    if unit == "counts":
        return counts
    rates = counts.div(random.lognormal(0, 0.6, len(counts)), axis=0) if "TPM" in unit else counts
    if "estimates" in unit:
        rates = rates * random.lognormal(0, 0.3, rates.shape)
    return (rates / rates.sum()).round(8) if unit == "proportions" else (1e6 * rates / rates.sum()).round(2)


def found(program: str, folder: Path, tree: Path) -> list[bool]:
    command = [
        *(program, "test", "--table", folder / "table.biom", "--tree", tree, "--metadata", folder / "metadata.tsv"),
        *("--outcome", "y", "--threads", "1", "--summary", folder / "summary.json"),
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if "cannot be matched in depth" in run.stderr:
        return [False, False, False, True]
    run.check_returncode()
    summary = json.loads((folder / "summary.json").read_text())
    return [*(summary[name] > 0 for name in ("clades", "named_features", "hits")), False]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--only", default="", help="a regular expression for a row: table, unit")
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2028)
    arguments = parser.parse_args()

    headings = " | ".join(f"{ratio}: any clade / feature / hit / refused" for ratio in RATIOS)
    print(f"| Table | Unit | {headings} |\n|" + " --- |" * 7)
    for name, study in (("replicates", "throat"), ("imsms", "imsms"), ("risk_crohns", "risk_crohns")):
        source = arguments.studies / study
        table = pd.read_csv(next(source.glob("table.tsv*")), sep="\t", index_col=0, dtype={0: str}).astype(int)
        for unit in (unit for unit in UNITS if re.search(arguments.only, f"{name} | {unit}")):
            cells = []
            for ratio in RATIOS:
                runs, random = [], np.random.default_rng([arguments.seed, UNITS.index(unit), RATIOS.index(ratio)])
                with tempfile.TemporaryDirectory() as scratch:
                    for _ in range(arguments.replicates):
                        is_case = np.arange(SAMPLES) % 2
                        counts = draw(table, name == "replicates", np.where(is_case, ratio, 1), random)
                        write_study(in_unit(counts, unit, random), is_case, Path(scratch))
                        runs.append(found(arguments.phylopost, Path(scratch), source / "tree.nwk"))
                cells.append(" / ".join(f"{share:.2f}" for share in np.mean(runs, axis=0)))
            print(f"| {name} | {unit} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
