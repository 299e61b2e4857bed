"""The default p-values against --exact, on random subsets of real studies: the figure of docs/engine.md.

python benches/validation/accuracy.py STUDIES [--subsets N] [-- more options of test]
"""

import argparse
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PROMISE = 1e-3


def write_subset(table: pd.DataFrame, random: np.random.Generator, folder: Path) -> str:
    samples, features = int(random.integers(20, 110)), int(random.choice([400, 1000, 3000]))
    counts = table.sample(min(samples, table.shape[1]), axis=1, random_state=random)
    counts = counts.sample(min(features, len(counts)), random_state=random)
    counts = counts.loc[counts.any(axis=1), counts.any()]
    size = counts.shape[1]
    outcomes = {
        "skewed": random.lognormal(size=size),
        "normal": random.normal(size=size),
        "binary": random.permutation(np.arange(size) % 3 == 0),
    }
    kind = str(random.choice(list(outcomes)))
    counts.to_csv(folder / "table.tsv", sep="\t")
    pd.DataFrame({"y": outcomes[kind]}, counts.columns).to_csv(folder / "metadata.tsv", sep="\t", index_label="id")
    return f"{size} × {len(counts)}, {kind}"


def ln_p_values(program: str, folder: Path, tree: Path, *more: str) -> pd.DataFrame:
    command = [
        *(program, "test", "--table", folder / "table.tsv", "--metadata", folder / "metadata.tsv", "--tree", tree),
        *("--outcome", "y", "--min-prevalence", "0", "--per-c", *more),
    ]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return pd.read_csv(io.BytesIO(printed), sep="\t", index_col=0).filter(like="log10_p").dropna() * np.log(10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--subsets", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("more", nargs="*", help="more options of test, after --")
    arguments = parser.parse_intermixed_args()

    names = ("imsms", "risk_crohns", "ecam", "throat")
    paths = {name: next((arguments.studies / name).glob("table.tsv*")) for name in names}
    tables = {name: pd.read_csv(path, sep="\t", index_col=0, dtype={0: str}) for name, path in paths.items()}
    count, missed, worst = 0, 0, 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for subset in range(arguments.subsets):
            name, random = names[subset % len(names)], np.random.default_rng([arguments.seed, subset])
            shape, tree = write_subset(tables[name], random, Path(scratch)), arguments.studies / name / "tree.nwk"
            found = ln_p_values(arguments.phylopost, Path(scratch), tree, *arguments.more)
            exact = ln_p_values(arguments.phylopost, Path(scratch), tree, "--exact")
            errors = ((found - exact).abs() / exact.abs().clip(lower=1)).to_numpy()
            count, missed, worst = count + errors.size, missed + (errors > PROMISE).sum(), max(worst, errors.max())
            if errors.max() > PROMISE / 2:
                print(
                    f"subset {subset}, {name}, {shape}: {(errors > PROMISE).sum()} missed, worst {errors.max():.1e}",
                    flush=True,
                )
    print(f"{missed} of {count} p-values missed {PROMISE}; the worst error was {worst:.1e}")


if __name__ == "__main__":
    main()
