"""Times phylopost on simulated studies of other shapes, and plots how time and memory grow.

python3 benches/shapes.py target/release/phylopost [--plot FILE.svg]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Timing, has_gpu, print_row, time_test

# Samples, features, the share of counts that are not zero, and the further flags to try.
ROUTES = ["--route explicit", "--route factored"]
SHAPES = [
    (30, 20_000, 0.08, ROUTES),
    (70, 8_000, 0.15, ROUTES),
    (200, 20_000, 0.04, ROUTES),
    (500, 3_000, 0.25, ["--as-published", "--distances", "--exact"]),
]
GROWTH = {
    "Samples, with 5,000 features": [(samples, 5_000) for samples in (312, 625, 1_250, 2_500, 5_000)],
    "Features, with 1,250 samples": [(1_250, features) for features in (2_500, 5_000, 10_000, 20_000, 40_000)],
}


class Bench:
    """Holds one simulated study at a time."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.devices = ["cpu", "gpu", "auto"] if has_gpu(program) else ["cpu"]
        self.shape = ""

    def simulate(self, samples: int, features: int, density: float, tree_scale: float = 1) -> None:
        self.shape = f"{samples:,} × {features:,}, {density:.0%}"
        shape = f"--samples {samples} --features {features} --density {density} --tree-scale {tree_scale} --depth 50000"
        command = [self.program, "simulate", "--output", str(self.folder), "--biom", "--overwrite", *shape.split()]
        subprocess.run(command, check=True, capture_output=True)

    def write_distances(self) -> Path:
        # In a process of its own, since every later child would start with this one's peak memory.
        script = "import skbio; skbio.TreeNode.read('tree.nwk').cophenet().write('distances.tsv')"
        subprocess.run([sys.executable, "-c", script], cwd=self.folder, check=True)
        return self.folder / "distances.tsv"

    def run(self, flags: str = "") -> Timing:
        """Prints a row for each device, and returns the first one's timing."""
        arguments: list[object] = ["--table", self.folder / "table.biom", "--metadata", self.folder / "metadata.tsv"]
        arguments += ["--outcome", "group", "--covariates", "age + sex", "--min-prevalence", "0", *flags.split()]
        arguments += [self.write_distances()] if flags == "--distances" else ["--tree", self.folder / "tree.nwk"]
        timings = [time_test(self.program, [*arguments, "--device", device]) for device in self.devices]
        for device, timing in zip(self.devices, timings, strict=True):
            neighbours = timing.summary["neighbourhoods"][-1]["mean_neighbours"]
            print_row([self.shape, neighbours, flags, device, timing.wall, timing.cores, timing.megabytes])
        return timings[0]


def plot(growth: dict[str, list[Timing]], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(2, 2, figsize=(7, 4.6), sharex="col", layout="constrained")
    for axis, ((title, timings), (above, below)) in enumerate(zip(growth.items(), panels.T, strict=True)):
        sizes = [shape[axis] for shape in GROWTH[title]]
        above.plot(sizes, [timing.cores for timing in timings], "o-", color="#0072b2")
        below.plot(sizes, [timing.megabytes for timing in timings], "o-", color="#d55e00")
        above.set(ylabel="Core-seconds", ylim=0)
        below.set(ylabel="Peak memory, MB", xlabel=title, xlim=0, ylim=0)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    print_row(["Shape", "Neighbours", "Flags", "Device", "Wall, s", "Core-seconds", "Peak MB"], is_heading=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program, Path(folder))
        for samples, features, density, more_flags in SHAPES:
            bench.simulate(samples, features, density)
            for flags in ["", *more_flags]:
                bench.run(flags)
        growth: dict[str, list[Timing]] = {title: [] for title in GROWTH}
        for title, shapes in GROWTH.items():
            for samples, features in shapes:
                # The tree grows with the features, so that the neighbourhoods keep about their size.
                bench.simulate(samples, features, 0.01, tree_scale=features / 5_000)
                growth[title].append(bench.run())
    if options.plot:
        plot(growth, options.plot)


if __name__ == "__main__":
    main()
