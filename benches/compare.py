"""Times phylopost on the CPU and the GPU beside the baselines, on any studies.

    python3 benches/compare.py target/release/phylopost STUDIES --baselines FOLDER [MODEL ...]

STUDIES holds models.tsv (model, study, outcome, case, covariates) and a folder for each study, with table.tsv[.gz],
tree.nwk and metadata.tsv. FOLDER holds post_reference.py and torch_baselines.py. The peers are R packages. A row is
left out where its program or device is absent.
"""

import argparse
import csv
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from timing import has_gpu, print_row, study_arguments, time_test

PEERS = {"LinDA": "LinDA", "MaAsLin 3": "maaslin3", "POSTm": "POSTm"}
# POSTm needs days for the large studies.
MOST_FEATURES_FOR_PEERS = 1000


def with_one_blas_thread() -> dict[str, str]:
    """An environment with the processor's best kernels. More threads would spin, and add to the core-seconds."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    return others | {"OPENBLAS_NUM_THREADS": "1"}


def lapack_core_seconds(baselines: Path, folder: Path, model: list[str], targets: int) -> float:
    """Kernels and eigenvalues alone, scaled up from some targets."""
    command = [sys.executable, "-B", str(baselines / "post_reference.py"), str(folder), *model]
    command += ["--floor", "1e-6", "--targets", str(targets)]
    report = subprocess.run(command, env=with_one_blas_thread(), capture_output=True, text=True, check=True).stderr
    return float(re.findall(r"([\d.]+) core-seconds", report)[-1])


def torch_seconds(baselines: Path, folder: Path, model: list[str]) -> list[tuple[str, str]]:
    command = [sys.executable, "-B", str(baselines / "torch_baselines.py"), str(folder), *model]
    return re.findall(r"(exact|lanczos) ([\d.]+) s", subprocess.run(command, capture_output=True, text=True).stdout)


def peer_core_seconds(package: str, table: Path, row: dict[str, str], min_prevalence: str) -> float | None:
    if not shutil.which("Rscript"):
        return None
    arguments = [package, str(table), row["outcome"], row["case"], row["covariates"], min_prevalence]
    command = ["Rscript", str(Path(__file__).with_name("peer.R")), *arguments]
    run = subprocess.run(command, env=with_one_blas_thread(), capture_output=True)
    return float(run.stdout.split()[-1]) if run.returncode == 0 else None


def compare(options: argparse.Namespace, row: dict[str, str]) -> None:
    folder = options.studies / row["study"]
    files, model = study_arguments(options.studies, row)
    model += ["--min-prevalence", options.min_prevalence]
    study, table = [*files, *model], Path(str(files[1]))

    lapack = lapack_core_seconds(options.baselines, folder, model, options.targets) if options.baselines else None
    ways = {"CPU, 1 thread": ["--device", "cpu", "--threads", "1"], "CPU, all threads": ["--device", "cpu"]}
    if has_gpu(options.program):
        ways |= {"GPU": ["--device", "gpu"], "auto": []}
    for name, flags in ways.items():
        timing = time_test(options.program, [*study, *flags], options.runs)
        ratio = lapack / timing.cores if lapack and "CPU" in name else ""
        spectra = timing.summary["seconds"].get("spectra", "")
        print_row([row["model"], name, timing.wall, timing.cores, spectra, timing.megabytes, ratio])
    if lapack:
        print_row([row["model"], "LAPACK, spectra alone", "", lapack, "", "", 1])
    if options.baselines and "GPU" in ways and importlib.util.find_spec("torch"):
        for name, seconds in torch_seconds(options.baselines, folder, model):
            print_row([row["model"], f"PyTorch {name}", "", "", seconds, "", ""])
    if timing.summary["features"]["kept"] <= MOST_FEATURES_FOR_PEERS:
        for name, package in PEERS.items():
            if cores := peer_core_seconds(package, table, row, options.min_prevalence):
                print_row([row["model"], name, "", cores, "", "", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("studies", type=Path)
    parser.add_argument("models", nargs="*", help="default: all")
    parser.add_argument("--baselines", type=Path)
    parser.add_argument("--min-prevalence", default="0")
    parser.add_argument("--targets", type=int, default=100, help="how many features the LAPACK baseline samples")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()

    print_row(["Model", "Program", "Wall, s", "Core-seconds", "Spectra, s", "Peak MB", "Times LAPACK"], is_heading=True)
    with (options.studies / "models.tsv").open() as models:
        for row in csv.DictReader(models, delimiter="\t"):
            if not options.models or row["model"] in options.models:
                compare(options, row)


if __name__ == "__main__":
    main()
