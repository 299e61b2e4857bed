"""Times the heavy jobs on the CPU, for one build or several in turns.

python3 benches/jobs.py STUDIES PROGRAM [PROGRAM ...] [--only PATTERN] [--threads N]
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import print_row, study_arguments, time_test

UNFILTERED = ["--min-prevalence", "0"]
IMSMS = {"study": "imsms", "outcome": "disease", "case": "MS", "covariates": "age + sex + site"}
CROHNS = {"study": "risk_crohns", "outcome": "crohns", "case": "1", "covariates": "age + sex + sample_type"}
MEERKAT = {"study": "meerkat", "outcome": "", "case": "", "covariates": "age_days + season"}

Value = Callable[[random.Random], object]


def number(draws: random.Random) -> str:
    return f"{draws.gauss():.4f}"


def label(draws: random.Random) -> int:
    return int(draws.random() < 0.4)


def number_or_gap(draws: random.Random) -> str:
    return "NA" if draws.random() < 0.01 else number(draws)


def star(tips: list[str]) -> str:
    return f"({','.join(f'{tip}:0.04' for tip in tips)})"


def ultrametric(tips: list[str], height: float = 0.04) -> str:
    """A balanced tree in which each fork is a tenth lower than the one above."""
    if len(tips) == 1:
        return tips[0]
    halves = tips[: len(tips) // 2], tips[len(tips) // 2 :]
    branches = (f"{ultrametric(half, 0.9 * height)}:{height if len(half) == 1 else 0.1 * height}" for half in halves)
    return f"({','.join(branches)})"


class Jobs:
    """Makes each job's files in a folder, and gives its arguments."""

    def __init__(self, studies: Path, program: str, folder: Path) -> None:
        self.studies, self.program, self.folder = studies, program, folder

    def real(self, row: dict[str, str], *flags: str) -> list[object]:
        files, model = study_arguments(self.studies, row)
        return [*files, *model, *flags]

    def outcomes(self, row: dict[str, str], count: int, value: Value, *flags: str) -> list[object]:
        files, path, draws = study_arguments(self.studies, row)[0], self.folder / "outcomes.tsv", random.Random(1)
        with path.open("w") as out:
            print("sample_id", *(f"y{outcome}" for outcome in range(count)), sep="\t", file=out)
            for line in Path(str(files[-1])).read_text().splitlines()[1:]:
                print(line.split("\t")[0], *(value(draws) for _ in range(count)), sep="\t", file=out)
        return [*files, "--outcomes", path, "--covariates", row["covariates"], *flags]

    def simulated(self, samples: int, features: int, density: float) -> list[object]:
        shape = f"--samples {samples} --features {features} --density {density}".split()
        command = [self.program, "simulate", "--output", str(self.folder), "--biom", "--overwrite", *shape]
        subprocess.run(command, check=True, capture_output=True)
        files = {"--table": "table.biom", "--tree": "tree.nwk", "--metadata": "metadata.tsv"}
        paths = [part for flag, name in files.items() for part in (flag, self.folder / name)]
        return [*paths, "--outcome", "group", "--covariates", "age + sex", *UNFILTERED]

    def crowded(self, features: int, tree: Callable[[list[str]], str]) -> list[object]:
        """Every feature is every other's neighbour."""
        arguments = self.simulated(100, features, 0.05)
        tips = [line.split("\t")[0] for line in (self.folder / "truth.tsv").read_text().splitlines()[1:]]
        (self.folder / "tree.nwk").write_text(f"{tree(tips)};")
        return [*arguments, "--c", "0.01,0.03,0.05", "--distance-sd", "0.1"]

    def by_name(self) -> dict[str, Callable[[], list[object]]]:
        few_rows = [*UNFILTERED, "--max-q", "0.05"]
        return {
            "imsms": lambda: self.real(IMSMS, *UNFILTERED),
            "risk_crohns": lambda: self.real(CROHNS, *UNFILTERED),
            "imsms, 10,000 permutations": lambda: self.real(IMSMS, *UNFILTERED, "--permutations", "10000"),
            "imsms, filtered, Bray-Curtis": lambda: self.real(IMSMS, "--metric", "bray-curtis"),
            "imsms, filtered, UniFrac": lambda: self.real(IMSMS, "--metric", "weighted-unifrac"),
            "imsms, 1,000 numbers": lambda: self.outcomes(IMSMS, 1000, number, *UNFILTERED),
            "imsms, 1,000 numbers, --max-q": lambda: self.outcomes(IMSMS, 1000, number, *few_rows),
            "imsms, 10,000 numbers, --max-q": lambda: self.outcomes(IMSMS, 10_000, number, *few_rows),
            "imsms, filtered, 250 labels": lambda: self.outcomes(IMSMS, 250, label),
            "imsms, filtered, 1,000 labels": lambda: self.outcomes(IMSMS, 1000, label),
            "meerkat, filtered, 250 with gaps": lambda: self.outcomes(MEERKAT, 250, number_or_gap),
            "meerkat, filtered, 2,500 with gaps": lambda: self.outcomes(MEERKAT, 2500, number_or_gap),
            "star of 1,000": lambda: self.crowded(1000, star),
            "star of 10,000": lambda: self.crowded(10_000, star),
            "ultrametric of 1,000": lambda: self.crowded(1000, ultrametric),
            "ultrametric of 10,000": lambda: self.crowded(10_000, ultrametric),
            "simulated 2,500 × 50,000": lambda: self.simulated(2500, 50_000, 0.01),
            "simulated 5,000 × 100,000": lambda: self.simulated(5000, 100_000, 0.01),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", type=Path)
    parser.add_argument("programs", nargs="+")
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()

    print_row(["Job", "Program", "Wall, s", "Core-seconds", "Peak MB"], is_heading=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, make in Jobs(options.studies, options.programs[0], Path(folder)).by_name().items():
            if re.search(options.only, name):
                arguments = [*make(), "--device", "cpu", "--threads", options.threads]
                for program in options.programs:
                    timing = time_test(program, arguments)
                    print_row([name, Path(program).name, timing.wall, timing.cores, timing.megabytes])


if __name__ == "__main__":
    main()
