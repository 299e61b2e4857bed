"""Times each kind of run through the command, Python and R, on a simulated study, in core-seconds.

    python benches/bindings.py PHYLOPOST SAMPLES FEATURES

Both packages must be installed, and get objects. Making those and importing the packages is not timed, since a session
has done that before it runs a test.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import skbio
from timing import print_row

import phylopost

# Runs each line that it is sent, and answers with the core-seconds that it took.
R_SESSION = """
table <- as.matrix(read.delim("table.tsv", row.names = 1, check.names = FALSE))
study <- list(table, ape::read.tree("tree.nwk"), read.delim("metadata.tsv", row.names = 1), quiet = TRUE)
invisible(loadNamespace("phylopost"))
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  options <- jsonlite::fromJSON(line)
  run <- if (is.null(options$planted)) phylopost::phylopost else phylopost::calibrate
  writeLines(format(sum(system.time(do.call(run, c(study, options)), gcFirst = FALSE)[-3])))
}
"""
USUAL = {"outcome": "group", "covariates": "sex", "taxonomy": "taxonomy.tsv"}
RUNS: dict[str, dict[str, Any]] = {
    "Two groups": {},
    "Unfiltered": {"min_prevalence": 0},
    "With a report": {"report": "report.html"},
    "Genera": {"rank": "genus"},
    "Neighbours by lineage": {"neighbours": "taxonomy"},
    "Neighbours of both kinds": {"neighbours": "both"},
    "Subjects": {"subject": "subject"},
    "An interaction": {"outcome": "group:age"},
    "A spline": {"outcome": "ns(score, 3)"},
    "Survival": {"outcome": "Surv(age, group == ill)"},
    "Three outcomes": {"outcome": ["group", "score", "age"], "max_q": 0.05},
    "999 permutations": {"permutations": 999},
    "Bray-Curtis, 199 permutations": {"metric": "bray-curtis", "permutations": 199},
    "`calibrate`, 100 null outcomes": {"outcome": "score", "replicates": 100, "planted": 0},
    "`calibrate --samples`": {"samples": [50, 100], "planted": 2},
}


def core_seconds(run: Callable[[], object]) -> float:
    def so_far() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = so_far()
    run()
    return so_far() - before


def by_command(program: Path, options: dict[str, Any]) -> None:
    options = {"table": "table.tsv", "tree": "tree.nwk", "metadata": "metadata.tsv", **options}
    texts = {name: ",".join(map(str, value)) if isinstance(value, list) else value for name, value in options.items()}
    flags = [f"--{name.replace('_', '-')}={text}" for name, text in texts.items()]
    subprocess.run([program, "calibrate" if "planted" in options else "test", *flags], capture_output=True, check=True)


def in_python(study: tuple[Any, Any, Any], options: dict[str, Any]) -> None:
    if "planted" in options:
        phylopost.calibrate(*study, **options, quiet=True)
        return
    results = phylopost.test(*study, **{name: options[name] for name in options.keys() - {"report"}}, quiet=True)
    if "report" in options:
        results.write_report(options["report"])


def time_runs(program: Path) -> None:
    table, metadata = (pd.read_csv(name, sep="\t", index_col=0) for name in ("table.tsv", "metadata.tsv"))
    study = (table, skbio.TreeNode.read("tree.nwk"), metadata)
    environment = {**os.environ, "PHYLOPOST": str(program)}
    pipe = subprocess.PIPE
    with subprocess.Popen(["Rscript", "-e", R_SESSION], stdin=pipe, stdout=pipe, env=environment, bufsize=0) as session:
        assert session.stdin and session.stdout
        print_row(["Run", "Command", "Python", "R"], is_heading=True)
        for name, own in RUNS.items():
            options = USUAL | own
            ways = [partial(by_command, program, options), partial(in_python, study, options)]
            times = [core_seconds(way) for way in ways]
            session.stdin.write(f"{json.dumps(options)}\n".encode())
            print_row([name, *times, float(session.stdout.readline())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("phylopost", type=lambda path: Path(path).resolve())
    parser.add_argument("samples")
    parser.add_argument("features")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shape = ["--samples", given.samples, "--features", given.features, "--density", "0.05", "--seed", "77"]
        subprocess.run([given.phylopost, "simulate", "--output", ".", *shape], capture_output=True, check=True)
        time_runs(given.phylopost)


if __name__ == "__main__":
    main()
