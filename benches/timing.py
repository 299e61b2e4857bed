"""Runs `phylopost test` as a whole process, and measures it."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Timing:
    """One run: wall-clock seconds, core-seconds, peak memory, and its summary."""

    wall: float
    cores: float
    megabytes: float
    summary: dict[str, Any]


def time_test(program: str, arguments: Sequence[object], runs: int = 1) -> Timing:
    """The quickest of several runs, each of which reads its files and writes all its rows."""
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        summary, log = Path(folder, "summary.json"), Path(folder, "log")
        command = [program, "test", *map(str, arguments), "--output", f"{folder}/rows.tsv", "--summary", str(summary)]
        for _ in range(runs):
            with log.open("w") as errors:
                start = time.perf_counter()
                _, status, usage = os.wait4(subprocess.Popen(command, stderr=errors).pid, 0)
                wall = time.perf_counter() - start
            if status != 0:
                raise SystemExit(log.read_text())
            cores = usage.ru_utime + usage.ru_stime
            timings.append(Timing(wall, cores, usage.ru_maxrss / 1000, json.loads(summary.read_text())))
    return min(timings, key=lambda timing: timing.wall)


def study_arguments(studies: Path, row: dict[str, str]) -> tuple[list[object], list[str]]:
    """The flags for the files of a row of models.tsv, with the metadata last, and those for its model."""
    folder = studies / row["study"]
    table = next(folder.glob("table.tsv*"))
    model = ["--outcome", row["outcome"], "--covariates", row["covariates"]]
    model += ["--case", row["case"]] if row["case"] else []
    return ["--table", table, "--tree", folder / "tree.nwk", "--metadata", folder / "metadata.tsv"], model


def has_gpu(program: str) -> bool:
    """Whether there is a real GPU. A software adapter's times mean nothing."""
    listing = subprocess.run([program, "devices"], capture_output=True, text=True, check=True).stdout
    return "discrete" in listing or "integrated" in listing


def print_row(cells: Iterable[object], is_heading: bool = False) -> None:
    """Prints a row of a Markdown table, with three digits of each number."""
    texts = [
        (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}") if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print("|", " | ".join(texts), "|", flush=True)
    if is_heading:
        print_row(["---"] * len(texts))
