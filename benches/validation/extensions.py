"""Power of the other metrics and kinds of neighbour, and of wider co-abundance grids, as Markdown.

python benches/validation/extensions.py STUDIES [--replicates N]
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

SAMPLES = 150
PERMUTED = "--permutations 999 --family-wise-permutations 0"
METHODS = {
    "default": "--c 0.01,0.02,0.03,0.04,0.05",
    "co-abundance": "--neighbours coabundance --c 0.25,0.5,1",
    "both": "--neighbours both",
    "Bray-Curtis": f"--metric bray-curtis {PERMUTED}",
    "weighted UniFrac": f"--metric weighted-unifrac {PERMUTED}",
}
SWEEP = "--neighbours coabundance --c 0.25,0.5,1,2,4"


def write_inputs(study: Path, scratch: Path) -> None:
    """Draws samples with random labels, and groups the common features by the correlation of their log ratios."""
    counts = pd.read_csv(study / "table.tsv.gz", sep="\t", dtype={0: str}, index_col=0)
    counts = counts.loc[:, counts.sum() >= 1000].sample(SAMPLES, axis="columns", random_state=1)
    pd.DataFrame({"y": np.arange(SAMPLES) % 2}, index=counts.columns.rename("id")).to_csv(scratch / "metadata.csv")
    common = counts[(counts > 0).mean(axis="columns") >= 0.1]
    logs = np.log(common.to_numpy() + 0.5)
    merges = hierarchy.linkage(pdist(logs - logs.mean(axis=0), "correlation"), "average")
    sets = pd.Series(hierarchy.fcluster(merges, 0.75, "distance"), index=common.index, name="set")
    sets[sets.map(sets.value_counts()) >= 5].to_csv(scratch / "sets.csv")


def power(arguments: argparse.Namespace, study: Path, scratch: Path, options: str) -> list[dict[str, Any]]:
    """The accuracy at each c_max."""
    command = [arguments.phylopost, "calibrate", "--table", study / "table.tsv.gz", "--tree", study / "tree.nwk"]
    command += ["--metadata", scratch / "metadata.csv", "--outcome", "y", "--summary", scratch / "summary.json"]
    command += ["--replicates", "0", "--planted", str(arguments.replicates), "--hubs", "4", *options.split()]
    subprocess.run(command, check=True, capture_output=True)
    return json.loads((scratch / "summary.json").read_text())["power"]["points"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, help="the folder with imsms and risk_crohns")
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--sweep", action="store_true", help="compare co-abundance grids instead")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sites = {
            "along the tree": "--scenarios 3",
            "in co-abundance groups": f"--scenarios 3 --feature-sets {scratch / 'sets.csv'}",
            "at random": "--scenarios 5",
        }
        for name in ("imsms", "risk_crohns") if arguments.sweep else ("imsms",):
            write_inputs(arguments.studies / name, scratch)
            for site, planting in sites.items():
                methods = [SWEEP] if arguments.sweep else list(METHODS.values())
                curves = [power(arguments, arguments.studies / name, scratch, f"{planting} {way}") for way in methods]
                points = curves[0] if arguments.sweep else [curves[0][0], *(curve[-1] for curve in curves)]
                if site == "along the tree" and name == "imsms":
                    heads = [f"c ≤ {point['c_max']:g}" for point in points] if arguments.sweep else ["alone", *METHODS]
                    print("| Study | Effects |", " | ".join(heads), "|\n|" + " --- |" * (2 + len(heads)))
                cells = (f"{point['auc']:.2f} / {point['pseudo_f']:.2f}" for point in points)
                print(f"| {name} | {site} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
