"""POST beside other methods on the same simulated files: the comparison in docs/validation.md, as Markdown.

python benches/validation/peers.py STUDIES/throat [--replicates N] [--linda-rscript PATH]

It needs scikit-bio, and R with MicrobiomeStat (LinDA) and DESeq2.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from skbio import TreeNode
from skbio.stats.composition import ancombc, clr

DESIGNS = ("a", "a-resampled", "b-continuous", "b-binary")
SCENARIOS = (1, 3, 5)
ALPHA = 0.05
# A null feature is a neighbour where some causal feature has this weight in its test at this c.
WEIGHT, WIDEST_C = 0.1, 0.05


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, dtype={"feature_id": str})


def run(*command: object) -> None:
    finished = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if finished.returncode:
        raise SystemExit(finished.stderr)


def p_values(folder: Path, phylopost: str, with_deseq2: bool) -> pd.DataFrame:
    """A column for each method, and a row for each feature that some sample has."""
    counts, metadata = read(folder / "table.tsv"), read(folder / "metadata.tsv")
    counts = counts[counts.sum(axis=1) > 0].T
    outcome = "group" if "group" in metadata else "score"
    inputs = ("--table", folder / "table.tsv", "--tree", folder / "tree.nwk", "--metadata", folder / "metadata.tsv")
    for name, more in (("default", ()), ("published", ("--as-published",))):
        run(
            phylopost, "test", *inputs, "--outcome", outcome, "--min-prevalence", 0, "-o", folder / f"{name}.tsv", *more
        )
    y = (metadata["group"] == "ill").astype(float) if outcome == "group" else metadata["score"]

    def by_rank(values: np.ndarray) -> pd.Series:
        if outcome == "group":
            return pd.Series(stats.mannwhitneyu(values[y == 1], values[y == 0]).pvalue, counts.columns)
        return pd.Series(stats.spearmanr(values, y).pvalue[-1, :-1], counts.columns)

    ancom = ancombc(counts + 1, y.to_frame("y"), "y").result.xs("y", level="Covariate")
    columns = {
        "POST": read(folder / "default.tsv")["p_value"],
        "As published": read(folder / "published.tsv")["p_value"],
        "Single": read(folder / "default.tsv")["single_p_value"],
        "LinDA": read(folder / "linda.tsv")["p_value"],
        "ANCOM-BC": ancom["pvalue"],
        "Ranks of shares": by_rank(counts.div(counts.sum(axis=1), axis=0).to_numpy()),
        "Ranks of CLR": by_rank(clr(counts.to_numpy() + 0.5)),
    }
    if with_deseq2:
        columns["DESeq2"] = read(folder / "deseq2.tsv")["p_value"]
    return pd.DataFrame(columns).loc[counts.columns].astype(float).fillna(1.0)


def measures(p: pd.Series, is_causal: pd.Series, is_neighbour: pd.Series) -> dict[str, float]:
    is_hit = pd.Series(stats.false_discovery_control(p) < ALPHA, p.index)
    pairs = is_causal.sum() * (~is_causal).sum()
    return {
        "AUC of the p-values": stats.mannwhitneyu(p[~is_causal], p[is_causal]).statistic / pairs,
        "Causal features that are hits": is_hit[is_causal].mean(),
        "Hits that are not causal": (is_hit & ~is_causal).sum() / max(is_hit.sum(), 1),
        "Null neighbours that are hits": is_hit[is_neighbour].mean(),
        "Other null features that are hits": is_hit[~is_causal & ~is_neighbour].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("throat", type=Path, help="the folder with the throat study's table.tsv and tree.nwk")
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--replicates", type=int, default=6)
    parser.add_argument("--linda-rscript", default="Rscript", help="the Rscript that has MicrobiomeStat")
    parser.add_argument("--deseq2-designs", nargs="+", default=["a"], choices=DESIGNS, help="DESeq2 is slow")
    arguments = parser.parse_args()

    tree = arguments.throat / "tree.nwk"
    distances = TreeNode.read(str(tree), convert_underscores=False).cophenet().to_data_frame()
    is_near = np.exp(-(distances**2) / (WIDEST_C * distances.to_numpy().std(ddof=1))) > WEIGHT
    community = ("--table", arguments.throat / "table.tsv", "--tree", tree, "--most-abundant", 400)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        studies = [
            (design, scenario, replicate)
            for design in DESIGNS
            for scenario in SCENARIOS
            for replicate in range(arguments.replicates)
        ]
        folders = [Path(scratch) / str(number) for number in range(len(studies))]
        for (design, scenario, replicate), folder in zip(studies, folders, strict=True):
            study = ("--design", design, "--scenario", scenario, "--replicate", replicate)
            run(arguments.phylopost, "simulate", *community, *study, "--output", folder)
        script = Path(__file__).with_suffix(".R")
        slow = [folder for study, folder in zip(studies, folders, strict=True) if study[0] in arguments.deseq2_designs]
        run(arguments.linda_rscript, script, "linda", *folders)
        run("Rscript", script, "deseq2", *slow)
        for (design, scenario, _), folder in zip(studies, folders, strict=True):
            methods = p_values(folder, arguments.phylopost, design in arguments.deseq2_designs)
            is_causal = read(folder / "truth.tsv")["causal"][methods.index] == 1
            is_neighbour = is_near.loc[methods.index, methods.index[is_causal]].any(axis=1) & ~is_causal
            for method, p in methods.items():
                found = measures(p, is_causal, is_neighbour)
                rows.append({"Design": design, "Scenario": scenario, "Method": method, **found})

    means = pd.DataFrame(rows).groupby(["Design", "Scenario", "Method"], sort=False).mean()
    for measure, values in means.items():
        table = values.unstack(sort=False).map("{:.2f}".format).replace("nan", "").reset_index().astype(str)
        lines = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
        print(f"\n{measure}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


if __name__ == "__main__":
    main()
