"""Time and peak memory of `phylopost inspect` as tables and trees grow.

python3 benches/reading.py target/release/phylopost TABLE.tsv.gz
"""

import gzip
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

RUNS = 3


def tiled(table: Path, down: int, across: int) -> Iterator[str]:
    """The lines of the table with its features repeated `down` times and its samples `across` times."""
    for copy in range(down):
        with gzip.open(table, "rt") as lines:
            corner, *samples = next(lines).rstrip("\n").split("\t")
            if copy == 0:
                yield "\t".join([corner, *(f"{sample}_{tile}" for tile in range(across) for sample in samples)]) + "\n"
            for line in lines:
                feature, counts = line.rstrip("\n").split("\t", 1)
                yield "\t".join([f"{feature}_{copy}", *[counts] * across]) + "\n"


def random_tree(tips: int) -> str:
    """A balanced tree with 32-character names and nine-digit branch lengths."""
    draw = random.Random(1)
    clades = [f"{draw.getrandbits(128):032x}" for _ in range(tips)]
    while len(clades) > 1:
        pairs = (clades[start : start + 2] for start in range(0, len(clades), 2))
        clades = ["(" + ",".join(f"{clade}:{draw.random():.9f}" for clade in pair) + ")" for pair in pairs]
    return clades[0] + ";\n"


def report(program: str, name: str, path: Path) -> None:
    """Prints the least processor time of several runs, as GNU time measures it."""
    command = ["/usr/bin/time", "--format", "%U %S %M", program, "inspect", str(path)]
    runs = [
        subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-3:] for _ in range(RUNS)
    ]
    seconds, kilobytes = min((float(user) + float(system), int(peak)) for user, system, peak in runs)
    print(f"| {name} | {seconds:.2f} | {kilobytes / 1024:.0f} |", flush=True)


def main() -> None:
    program, table = sys.argv[1], Path(sys.argv[2])
    print("| Input | Core-seconds | Peak MiB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        for down, across in [(1, 1), (3, 1), (10, 1), (1, 10)]:
            with gzip.open(path, "wt", compresslevel=6) as file:
                file.writelines(tiled(table, down, across))
            report(program, f"{down} × the features, {across} × the samples", path)
        for tips in [500_000, 1_000_000, 2_000_000]:
            path.write_text(random_tree(tips))
            report(program, f"Newick, {tips:,} tips", path)


if __name__ == "__main__":
    main()
