"""Times whole runs on the CPU, on the GPU and with `auto`, and prints what each asks of the GPU.

    python3 benches/devices.py target/release/phylopost STUDIES [JOB ...]

STUDIES is as for compare.py. Run `phylopost devices --benchmark` first, or `auto` stays on the CPU.
"""

import argparse
import csv
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import Timing, print_row, study_arguments, time_test

UNFILTERED = ["--min-prevalence", "0"]
LARGE_MODELS = ["imsms_disease", "ecam_month", "risk_crohns", "meerkat_hours", "hmp_oral"]
# A run that takes longer is not repeated.
SECONDS_WORTH_REPEATING = 2.5


class Jobs:
    """The arguments of each job. Its files are made when it is first asked for."""

    def __init__(self, program: str, studies: Path, folder: Path) -> None:
        self.program, self.studies, self.folder = program, studies, folder
        with (studies / "models.tsv").open() as models:
            self.models = {row["model"]: row for row in csv.DictReader(models, delimiter="\t")}

    def all(self) -> dict[str, Callable[[], list[object]]]:
        return {name: lambda name=name: [*self.real(name), *UNFILTERED] for name in LARGE_MODELS} | {
            "filtered": lambda: self.real("imsms_disease"),
            "bray-curtis": lambda: [*self.real("imsms_disease"), "--metric", "bray-curtis"],
            "weighted-unifrac": lambda: [*self.real("imsms_disease"), "--metric", "weighted-unifrac"],
            "10000-permutations": lambda: [*self.real("imsms_disease"), *UNFILTERED, "--permutations", 10_000],
            "100000-permutations": lambda: [*self.real("imsms_disease"), *UNFILTERED, "--permutations", 100_000],
            "1000-outcomes": lambda: self.outcomes(1_000),
            "dense": lambda: self.simulated(2_000, 8_000, 0.25),
            "few-samples": lambda: self.simulated(60, 50_000, 0.1),
            "1250x25000": lambda: self.simulated(1_250, 25_000, 0.01),
            "2500x50000": lambda: self.simulated(2_500, 50_000, 0.01),
            "5000x100000": lambda: self.simulated(5_000, 100_000, 0.01),
        }

    def real(self, model: str) -> list[object]:
        files, terms = study_arguments(self.studies, self.models[model])
        return [*files, *terms]

    def outcomes(self, count: int) -> list[object]:
        """Log-normal columns for the samples of imsms."""
        files, _ = study_arguments(self.studies, self.models["imsms_disease"])
        heading, *ids = [line.split("\t")[0] for line in Path(str(files[-1])).read_text().splitlines()]
        draws, path = random.Random(1), self.folder / "outcomes.tsv"
        rows = [[heading, *(f"outcome{number}" for number in range(count))]]
        rows += [[sample, *(f"{draws.lognormvariate(0, 1):.4f}" for _ in range(count))] for sample in ids]
        path.write_text("".join("\t".join(row) + "\n" for row in rows))
        return [*files, "--outcomes", path, "--covariates", "age + sex + site", *UNFILTERED]

    def simulated(self, samples: int, features: int, density: float) -> list[object]:
        shape = f"--samples {samples} --features {features} --density {density}".split()
        command = [self.program, "simulate", "--output", str(self.folder), "--biom", "--overwrite", *shape]
        subprocess.run(command, check=True, capture_output=True)
        files = ["--table", self.folder / "table.biom", "--tree", self.folder / "tree.nwk"]
        model = ["--metadata", self.folder / "metadata.tsv", "--outcome", "group", "--covariates", "age + sex"]
        return [*files, *model, *UNFILTERED]


def quickest(program: str, arguments: list[object]) -> Timing:
    first = time_test(program, arguments)
    if first.wall > SECONDS_WORTH_REPEATING:
        return first
    return min(first, time_test(program, arguments, runs=2), key=lambda timing: timing.wall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("studies", type=Path)
    parser.add_argument("jobs", nargs="*", help="default: all")
    parser.add_argument("--devices", default="cpu,gpu,auto")
    options = parser.parse_intermixed_args()

    heading = ["Job", "--device", "Ran on", "Wall, s", "Core-seconds", "Peak MB", "Spectra, s", "Dispatches"]
    print_row(
        [*heading, "Round trips", "Uploaded MB", "Peak GPU MB", "Traffic GB", "Host core-seconds"], is_heading=True
    )
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(options.program, options.studies, Path(folder)).all()
        for name in options.jobs or jobs:
            arguments = jobs[name]()
            for device in options.devices.split(","):
                timing = quickest(options.program, [*arguments, "--device", device])
                account, seconds = timing.summary["device"], timing.summary["seconds"]
                spectra = sum(seconds.get(stage, 0.0) for stage in ["weights", "spectra", "tails"])
                cells = [name, device, account["name"], timing.wall, timing.cores, timing.megabytes, spectra]
                if work := account["work"]:
                    cells += [work["dispatches"], work["round_trips"], work["uploaded_bytes"] / 1e6]
                    cells += [work["peak_bytes"] / 1e6, work["modelled_traffic_bytes"] / 1e9, work["host_seconds"]]
                print_row(cells)


if __name__ == "__main__":
    main()
