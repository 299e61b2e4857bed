"""Type I error of --subject where a subject's null outcome drifts with time: a limit that docs/designs.md states.

python benches/validation/serial.py STUDIES/ecam [PHYLOPOST]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

OUTCOMES = 100


def main(study: str, phylopost: str = "target/release/phylopost") -> None:
    folder, random = Path(study), np.random.default_rng(1)
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0).dropna(subset=["month", "subject"])
    subject, names = pd.factorize(metadata["subject"])
    time = ((metadata["month"] - metadata["month"].mean()) / metadata["month"].std()).to_numpy()[:, None]
    for slope_sd, covariates in ((0.0, "month"), (0.5, "month"), (0.5, "month + month:subject")):
        level, slope = random.normal(size=(2, len(names), OUTCOMES))[:, subject]
        outcomes = level + slope_sd * slope * time + random.normal(size=level.shape)
        with tempfile.TemporaryDirectory() as scratch:
            path, results = Path(scratch) / "outcomes.tsv", Path(scratch) / "results.tsv"
            pd.DataFrame(outcomes, metadata.index).add_prefix("y").to_csv(path, sep="\t")
            inputs = [
                f"--{name.split('.')[0]}={folder / name}" for name in ("table.tsv.gz", "tree.nwk", "metadata.tsv")
            ]
            model = [f"--outcomes={path}", f"--covariates={covariates}", "--subject=subject"]
            subprocess.run([phylopost, "test", *inputs, *model, f"--output={results}"], check=True, capture_output=True)
            rows = pd.read_csv(results, sep="\t")
        any_discovery = (rows.groupby("outcome")["q_value"].min() < 0.05).mean()
        type_one = (rows["p_value"] < 0.05).mean()
        print(f"slope SD {slope_sd}, {covariates}: p < 0.05 {type_one:.3f}, any discovery {any_discovery:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
