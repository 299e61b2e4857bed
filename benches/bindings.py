"""Time one model through the command, Python and R, in turns, and print the medians as a Markdown table.

    python benches/bindings.py PHYLOPOST FOLDER OUTCOME COVARIATES

FOLDER has table.tsv[.gz], tree.nwk and metadata.tsv. Both packages must be installed. Making the objects and importing
the packages is not timed, since a session has done that before it runs a test.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import skbio

from phylopost import test

# Runs the test once for each line that it is sent, and answers with the core-seconds that it took.
R_SESSION = """
given <- commandArgs(TRUE)
table <- as.matrix(read.delim(given[1], row.names = 1, check.names = FALSE))
tree <- ape::read.tree(given[2])
metadata <- read.delim(given[3], row.names = 1, colClasses = c(sample_id = "character"))
requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
  spent <- system.time(phylopost::phylopost(
    table, tree, metadata, outcome = given[4], covariates = given[5], min_prevalence = 0, quiet = TRUE
  ), gcFirst = FALSE)
  writeLines(format(sum(spent[-3])))
}
"""


def measure(run: Callable[[], object]) -> tuple[float, float]:
    """Seconds and core-seconds. A run in another session returns the core-seconds that it spent there."""
    start, before = time.perf_counter(), sum(os.times()[:4])
    elsewhere = run()
    spent = elsewhere if isinstance(elsewhere, float) else sum(os.times()[:4]) - before
    return time.perf_counter() - start, spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("phylopost", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("outcome")
    parser.add_argument("covariates")
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()

    files = [next(given.folder.glob("table.tsv*")), given.folder / "tree.nwk", given.folder / "metadata.tsv"]
    table, metadata = (pd.read_csv(path, sep="\t", index_col=0, converters={0: str}) for path in files[::2])
    tree = skbio.TreeNode.read(str(files[1]))
    model = {"outcome": given.outcome, "covariates": given.covariates}
    flags = {"table": files[0], "tree": files[1], "metadata": files[2], **model, "min-prevalence": 0}
    command = [given.phylopost, "test", *(f"--{name}={value}" for name, value in flags.items())]
    session = subprocess.Popen(
        ["Rscript", "-e", R_SESSION, *files, *model.values()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PHYLOPOST": str(given.phylopost.resolve())},
        bufsize=0,
    )

    def in_r() -> float:
        assert session.stdin and session.stdout
        session.stdin.write(b"\n")
        return float(session.stdout.readline())

    ways: dict[str, Callable[[], object]] = {
        "The command": lambda: subprocess.run(command, capture_output=True, check=True),
        "Python, from paths": lambda: test(*files, **model, min_prevalence=0, quiet=True),
        "Python, from frames and a `TreeNode`": lambda: test(
            table, tree, metadata, **model, min_prevalence=0, quiet=True
        ),
        "R, from a matrix, a `phylo` and a data frame": in_r,
    }
    with session:
        # The first round warms the caches.
        rounds = [[measure(run) for run in ways.values()] for _ in range(given.rounds + 1)][1:]
    print("| Through | Seconds | Core-seconds |\n| --- | --- | --- |")
    for way, times in zip(ways, zip(*rounds, strict=True), strict=True):
        seconds, core_seconds = map(statistics.median, zip(*times, strict=True))
        print(f"| {way} | {seconds:.2f} | {core_seconds:.2f} |")


if __name__ == "__main__":
    main()
