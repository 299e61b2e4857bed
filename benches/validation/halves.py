"""How often a discovery in one random half of a study holds in the other: the table of docs/validation.md.

python benches/validation/halves.py STUDIES FOLDER [--splits N]

Each half is written under FOLDER, with the outcome as `y`. Another method is scored too if each half's folder holds
its METHOD.tsv, with the columns feature, q, p and effect.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

MODELS = {
    "imsms": ("disease", "MS", ["age", "sex", "site"]),
    "risk_crohns": ("crohns", "1", ["age", "sex", "sample_type"]),
    "meerkat": ("hours_after_sunrise", None, ["age_days", "season", "storage", "seq_run"]),
}
PEERS = ("linda", "maaslin")


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, dtype={0: str})


def write_halves(source: Path, table: pd.DataFrame, split: int, halves: list[Path]) -> None:
    """A subject's samples stay together, so that the halves are independent."""
    outcome, case, covariates = MODELS[source.name]
    metadata = pd.read_csv(source / "metadata.tsv", sep="\t", index_col=0, dtype=str)
    metadata = metadata.loc[table.columns[table.sum() > 0]].dropna(subset=[outcome, *covariates])
    metadata["y"] = (metadata[outcome] == case).astype(int) if case else metadata[outcome]
    units = next((metadata[name] for name in ("household", "subject") if name in metadata), metadata.index)
    codes, names = pd.factorize(units, use_na_sentinel=False)
    side = (np.random.default_rng(split).permutation(len(names)) % 2)[codes]
    for number, folder in enumerate(halves):
        folder.mkdir(parents=True, exist_ok=True)
        kept = metadata.loc[side == number, ["y", *covariates]]
        kept.to_csv(folder / "metadata.tsv", sep="\t", index_label="id")
        counts = table[kept.index]
        counts[counts.any(axis=1)].to_csv(folder / "table.tsv", sep="\t")


def test(program: str, source: Path, folder: Path, table: str, *more: object) -> pd.DataFrame:
    command = [
        *(program, "test", "--table", folder / table, "--metadata", folder / "metadata.tsv", "--outcome", "y"),
        *("--covariates", " + ".join(MODELS[source.name][2]), "--c", "0", "--output", folder / "rows.tsv", *more),
    ]
    subprocess.run(command, capture_output=True, check=True)
    names = {"feature_q_value": "q", "feature_p_value": "p", "feature_effect": "effect"}
    return read(folder / "rows.tsv")[list(names)].rename(columns=names)


def test_pooled(program: str, source: Path, folder: Path, clades: pd.DataFrame) -> pd.DataFrame:
    """Tests another half's `clades` here, each as one feature."""
    table = read(folder / "table.tsv")
    clade_of = {member: clade for clade, members in clades.members.items() for member in json.loads(members)}
    table.groupby(lambda name: clade_of.get(name, name)).sum().to_csv(folder / "pooled.tsv", sep="\t")
    return test(program, source, folder, "pooled.tsv", "--min-prevalence", "0")


def tally(found: pd.DataFrame, other: pd.DataFrame) -> list[int]:
    """The discoveries, and those with p < 0.05 in the other half, in the same and in the opposite direction."""
    found = found[found.q < 0.05]
    again = other.reindex(found.index)
    agreement = np.sign(found.effect * again.effect)[again.p < 0.05]
    return [len(found), (agreement > 0).sum(), (agreement < 0).sum()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()

    print("| Study | List | Discoveries in a half | Replicated | Share | Opposite |\n|" + " --- |" * 6)
    for source in (arguments.studies / study for study in MODELS):
        table, tallies = read(source / "table.tsv.gz"), defaultdict(list)
        for split in range(arguments.splits):
            halves = [arguments.folder / source.name / f"{split}{side}" for side in "ab"]
            write_halves(source, table, split, halves)
            results = []
            for half in halves:
                more = ("--tree", source / "tree.nwk", "--clades", half / "clades.tsv")
                peers = {name: read(half / f"{name}.tsv") for name in PEERS if (half / f"{name}.tsv").exists()}
                results.append({"features": test(arguments.phylopost, source, half, "table.tsv", *more), **peers})
            for own, other in ((0, 1), (1, 0)):
                clades = read(halves[own] / "clades.tsv").rename(columns={"q_value": "q"}, index="clade {}".format)
                tallies["clades"].append(tally(clades, test_pooled(arguments.phylopost, source, halves[other], clades)))
                for name, found in results[own].items():
                    tallies[name].append(tally(found, results[other][name]))
        for name, counts in tallies.items():
            found, same, opposite = np.mean(counts, axis=0)
            shares = f"{same / max(found, 1e-9):.2f} | {opposite / max(found, 1e-9):.3f}"
            print(f"| {source.name} | {name} | {found:.1f} | {same:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
