"""Power beside lmerTest with random slopes and coxph, on the same log abundances: a table of docs/validation.md.

python benches/validation/power.py STUDIES --reference FOLDER [--replicates N] [--earlier PHYLOPOST]

FOLDER holds the module `post_reference`, whose transform gives the peers their log abundances. Effects are planted in
a tenth of the common features, and a test finds one where its p-value is under a level. Unchanged features show
whether each test keeps that level.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import models
import numpy as np
import pandas as pd

LEVELS = (0.05, 0.001)


class Design(NamedTuple):
    study: str
    peer: str
    term: str
    covariates: tuple[str, ...]
    # The log fold change for each SD of the exposure.
    effect: float


SUBJECT = ("--covariates", "month", "--subject", "subject")
DESIGNS = {
    "delivery:month": Design("ecam", "interaction", "y:month", SUBJECT, 0.7),
    "a number within subjects": Design("ecam", "within", "y", SUBJECT, 0.5),
    "survival, 20% censored": Design("imsms", "survival", "Surv(time, event)", ("--covariates", "age"), 0.9),
    "survival, 70% censored": Design("imsms", "survival", "Surv(time, event)", ("--covariates", "age"), 1.3),
}


def draw(name: str, metadata: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The samples with their outcome, and what the planted features follow."""
    if name.startswith("survival"):
        kept = metadata.dropna(subset="age").sample(200, random_state=random)
        risk = random.normal(size=len(kept))
        log_risk = risk + 0.5 * models.scaled(kept["age"])
        return kept.assign(**models.lifetimes(0.2 if "20%" in name else 0.7, log_risk, random)), risk
    kept = models.infants(42)(metadata, random)
    if name == "delivery:month":
        delivery = models.permuted_delivery(kept, random)
        return kept.assign(y=delivery), (2 * delivery - 1) * models.scaled(kept["month"])
    # Without slopes of its own, so that a random intercept is enough.
    outcome = (models.normal_by(kept["subject"], random) + random.normal(size=len(kept))) / np.sqrt(2)
    return kept.assign(y=outcome), outcome


def single_p_values(program: str, design: Design, folder: Path) -> pd.Series:
    command = [
        *(program, "test", "--table", folder / "table.tsv", "--metadata", folder / "metadata.tsv", "--keep-all-reads"),
        *("--outcome", design.term, *design.covariates, "--min-prevalence", "0.1", "--output", folder / "rows.tsv"),
    ]
    subprocess.run(command, capture_output=True, check=True)
    return pd.read_csv(folder / "rows.tsv", sep="\t", index_col=0, dtype={0: str})["single_p_value"]


def replicate(name: str, table: pd.DataFrame, arguments: argparse.Namespace, seed: int, folder: Path) -> pd.DataFrame:
    """Each method's p-values, for the planted features and as many others."""
    design, random = DESIGNS[name], np.random.default_rng([arguments.seed, seed])
    metadata = pd.read_csv(arguments.studies / design.study / "metadata.tsv", sep="\t", index_col=0, dtype={0: str})
    metadata, exposure = draw(name, metadata.loc[table.columns[table.sum() >= 500]], random)
    counts = table[metadata.index].copy()
    common = random.permutation(counts.index[(counts > 0).mean(axis=1) >= 0.15])
    planted, others = np.split(common[: len(common) // 10 * 2], 2)
    shares = np.exp(design.effect * (np.outer(random.choice([-1, 1], len(planted)), exposure.clip(-2, 2)) - 2))
    counts.loc[planted] = random.binomial(counts.loc[planted], shares)
    counts[counts.any(axis=1)].to_csv(folder / "table.tsv", sep="\t")
    metadata.to_csv(folder / "metadata.tsv", sep="\t")

    p_values = pd.DataFrame({"phylopost": single_p_values(arguments.phylopost, design, folder)})
    if arguments.earlier and design.peer == "within":
        p_values["earlier"] = single_p_values(arguments.earlier, design, folder)
    transform = importlib.import_module("post_reference").default_transform
    logs = transform(counts.loc[p_values.index].to_numpy(float), counts.sum().to_numpy(float), True).T
    chosen = p_values.index.isin([*planted, *others])
    pd.DataFrame(logs[:, chosen], metadata.index).to_csv(folder / "logs.tsv", sep="\t")
    peer = ["Rscript", Path(__file__).with_name("mixed.R"), folder, design.peer]
    theirs = subprocess.run(peer, capture_output=True, text=True, check=True).stdout.split()
    return p_values[chosen].assign(peer=[float(value) for value in theirs], planted=lambda p: p.index.isin(planted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--reference", type=Path, required=True)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--earlier", help="another build, to run where a random intercept is enough")
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2028)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.reference))

    print("| Design | Test | Planted: p < 0.05 | p < 0.001 | Unchanged: p < 0.05 | p < 0.001 |\n|" + " --- |" * 6)
    tables: dict[str, pd.DataFrame] = {}
    for name, design in DESIGNS.items():
        if design.study not in tables:
            path = arguments.studies / design.study / "table.tsv.gz"
            tables[design.study] = pd.read_csv(path, sep="\t", index_col=0, dtype={0: str}).astype(int)
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                replicate(name, tables[design.study], arguments, seed, Path(scratch))
                for seed in range(arguments.replicates)
            ]
        p_values = pd.concat(runs)
        is_planted = p_values.pop("planted")
        for test, values in p_values.items():
            shares = [(values[chosen] < level).mean() for chosen in (is_planted, ~is_planted) for level in LEVELS]
            print(f"| {name} | {test} | {' | '.join(f'{share:.3f}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
