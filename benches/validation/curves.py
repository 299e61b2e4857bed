"""`calibrate --samples` beside separate simulations at its points: a table of docs/validation.md, as Markdown.

python benches/validation/curves.py STUDIES/imsms [--pilot N] [--replicates N]

The curves come from a pilot of so many samples, and from the whole study. The simulations draw real samples from the
whole study, plant the same kind of effect here, and run `test` on the files.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from planted import run_test, write_study

SIZES = (50, 100, 200)
FOLDS = (2, 4, 8)
# As `calibrate` plants them in scenario 5.
CAUSAL, EFFECT_SPREAD, PREVALENCE = 68, 0.2, 0.1


def calibrated(program: str, table: pd.DataFrame, tree: Path, replicates: int, folder: Path) -> list[str]:
    write_study(table, np.arange(table.shape[1]) % 2, folder)
    command = [
        *(program, "calibrate", "--table", folder / "table.biom", "--tree", tree, "--outcome", "y"),
        *("--metadata", folder / "metadata.tsv", "--samples", ",".join(map(str, SIZES)), "--scenarios", "5"),
        *("--planted", str(replicates), "--summary", folder / "summary.json", "--threads", "1"),
    ]
    subprocess.run(command, capture_output=True, check=True)
    points = json.loads((folder / "summary.json").read_text())["power_by_size"]["points"]
    return ["{share:.3f} ± {standard_error:.3f}".format(**point["feature_power"]) for point in points]


def simulated(program: str, table: pd.DataFrame, tree: Path, point: tuple[int, int, int], folder: Path) -> float:
    """The share of the causal features that one study names. `point` is the fold change, the size and a seed."""
    (fold, size, _), random = point, np.random.default_rng(point)
    drawn, is_case = table.sample(size, axis=1, random_state=random), np.arange(size) % 2
    counts = drawn.to_numpy().copy()
    causal = random.choice(np.flatnonzero((counts > 0).mean(axis=1) >= PREVALENCE), CAUSAL, replace=False)
    effects = np.log(fold) * (np.resize([1, -1], CAUSAL) + EFFECT_SPREAD * random.normal(size=CAUSAL))[:, None]
    counts[causal] = random.binomial(counts[causal], np.exp(effects * is_case - effects.clip(min=0)))
    write_study(pd.DataFrame(counts, drawn.index, drawn.columns), is_case, folder)
    rows = run_test(program, folder, tree, str(PREVALENCE))[0]
    named = [row["feature_id"] for row in rows if float(row["feature_q_value"].replace("NA", "1")) < 0.05]
    return drawn.index[causal].isin(named).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--pilot", type=int, default=50)
    parser.add_argument("--replicates", type=int, default=50)
    arguments = parser.parse_args()
    program, tree, replicates = arguments.phylopost, arguments.study / "tree.nwk", arguments.replicates
    table = pd.read_csv(next(arguments.study.glob("table.tsv*")), sep="\t", index_col=0, dtype={0: str}).astype(int)

    print("| Fold change | Samples | Separate simulations | From the whole study | From the pilot |\n|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as scratch:
        pilot, folder = table.sample(arguments.pilot, axis=1, random_state=1), Path(scratch)
        curves = [calibrated(program, source, tree, replicates, folder) for source in (table, pilot)]
        for place, (fold, size) in enumerate((fold, size) for fold in FOLDS for size in SIZES):
            powers = pd.Series(
                simulated(program, table, tree, (fold, size, seed), folder) for seed in range(replicates)
            )
            cells = [f"{powers.mean():.3f} ± {powers.sem():.3f}", *(curve[place] for curve in curves)]
            print(f"| {fold} | {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
