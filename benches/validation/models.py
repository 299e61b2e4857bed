"""Null outcomes for the longitudinal and clinical models: the table of docs/validation.md, as Markdown.

python benches/validation/models.py STUDIES [--only PATTERN] [--outcomes N] [-- more options of test]

The outcomes are drawn here and not by `calibrate`, so that they share none of the program's assumptions.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

Random = np.random.Generator
Subset = Callable[[pd.DataFrame, Random], pd.DataFrame]
Draw = Callable[[pd.DataFrame, Random], dict[str, np.ndarray]]

# A few samples may happen to be easy ones, so a row shares its outcomes among several subsets.
SUBSETS = 5


@dataclass(frozen=True)
class Row:
    """`draw` gives the columns of one null outcome, and `term` is what is tested, with their names in braces."""

    study: str
    name: str
    subset: Subset
    draw: Draw
    covariates: str
    term: str = "{y}"


def samples(count: int, per_level: int = 1) -> Subset:
    def subset(metadata: pd.DataFrame, random: Random) -> pd.DataFrame:
        kept = metadata.sample(count, random_state=random)
        return kept.assign(level=[f"L{place // per_level}" for place in range(count)])

    return subset


def infants(count: int) -> Subset:
    """So many of those who have several samples, in made-up families of three."""

    def subset(metadata: pd.DataFrame, random: Random) -> pd.DataFrame:
        known = metadata.dropna(subset=["month", "subject", "delivery"])
        sizes = known["subject"].value_counts()
        chosen = random.permutation(sizes.index[sizes > 1])[:count]
        kept = known[known["subject"].isin(chosen)]
        return kept.assign(family=pd.factorize(kept["subject"])[0] // 3)

    return subset


def scaled(column: pd.Series) -> np.ndarray:
    return ((column - column.mean()) / column.std()).to_numpy()


def normal_by(column: pd.Series, random: Random) -> np.ndarray:
    codes, levels = pd.factorize(column)
    return random.normal(size=len(levels))[codes]


def own_slopes(metadata: pd.DataFrame, random: Random, unit: str = "subject") -> np.ndarray:
    level, slope = (normal_by(metadata[unit], random) for _ in range(2))
    return level + slope * scaled(metadata["month"]) + random.normal(size=len(metadata))


def serial(metadata: pd.DataFrame, random: Random) -> np.ndarray:
    """A subject's values have the correlation 0.9 a month apart."""
    values = np.zeros(len(metadata))
    for places in metadata.groupby("subject").indices.values():
        months = metadata["month"].to_numpy()[places]
        correlation = 0.9 ** np.abs(months[:, None] - months) + 0.01 * np.eye(len(places))
        values[places] = np.linalg.cholesky(correlation) @ random.normal(size=len(places))
    return values


def permuted_delivery(metadata: pd.DataFrame, random: Random) -> np.ndarray:
    """Half of the infants, at random."""
    codes, subjects = pd.factorize(metadata["subject"])
    return (random.permutation(len(subjects)) % 2)[codes]


def lifetimes(censored: float, log_risk: np.ndarray, random: Random) -> dict[str, np.ndarray]:
    time, end = random.exponential(np.exp(-log_risk)), random.uniform(size=len(log_risk))
    end *= np.quantile(time / end, 1 - censored)
    return {"time": np.minimum(time, end), "event": (time <= end).astype(int)}


def of(draw: Callable[[pd.DataFrame, Random], np.ndarray]) -> Draw:
    return lambda metadata, random: {"y": draw(metadata, random)}


def independent_rows() -> Iterator[Row]:
    coin = of(lambda metadata, random: random.integers(2, size=len(metadata)))
    for size in (2, 3, 10):
        yield Row("throat", f"a coin flip; levels of {size}", samples(60, size), coin, "level")
    skewed = of(lambda metadata, random: random.lognormal(0.3 * scaled(metadata["Age"]), 0.5))
    stage = of(lambda metadata, random: random.choice(4, len(metadata), p=[0.5, 0.3, 0.15, 0.05]))
    yield Row("throat", "log(x); age", samples(60), skewed, "Age", "log({y})")
    yield Row("throat", "ordered(stage); age", samples(60), stage, "Age", "ordered({y})")
    yield Row("throat", "ns(x, 3); age", samples(60), skewed, "Age", "ns({y}, 3)")
    yield Row("throat", "group:age", samples(60), coin, "Age", "{y}:Age")
    for share in (0.2, 0.7):
        yield Row(
            *("throat", f"survival, {share:.0%} censored; age", samples(60)),
            lambda metadata, random, share=share: lifetimes(share, 0.7 * scaled(metadata["Age"]), random),
            *("Age", "Surv({time}, {event})"),
        )


def subject_rows() -> Iterator[Row]:
    by_subject, above_zero = "month + (1|subject)", of(lambda *drawn: (own_slopes(*drawn) > 0).astype(int))
    for count in (8, 20, 42):
        subset, start = infants(count), f"{count} subjects: "
        yield Row("ecam", start + "own slopes; month", subset, of(own_slopes), by_subject)
        yield Row("ecam", start + "own slopes, binary; month", subset, above_zero, by_subject)
        yield Row("ecam", start + "serial correlation; month + sex", subset, of(serial), "sex + " + by_subject)
        yield Row("ecam", start + "delivery:month", subset, of(permuted_delivery), by_subject, "{y}:month")
        yield Row(
            "ecam", start + "delivery; factor(month)", subset, of(permuted_delivery), "factor(month) + (1|subject)"
        )
    subset, start = infants(42), "42 subjects: "
    product = of(lambda metadata, random: permuted_delivery(metadata, random) * metadata["month"].to_numpy())
    yield Row("ecam", start + "delivery × month as a column; month", subset, product, by_subject)
    yield Row("ecam", start + "ns(x, 3), serial correlation; month", subset, of(serial), by_subject, "ns({y}, 3)")
    rare = of(lambda *drawn: (serial(*drawn) > 1.65).astype(int))
    yield Row("ecam", start + "5% cases, serial correlation; month", subset, rare, by_subject)
    in_families = of(lambda metadata, random: own_slopes(metadata, random) + own_slopes(metadata, random, "family"))
    yield Row("ecam", start + "in 14 families; month", subset, in_families, "month + (1|family/subject)")

    def of_subjects(metadata: pd.DataFrame, random: Random) -> dict[str, np.ndarray]:
        codes = pd.factorize(metadata["subject"])[0]
        return {name: values[codes] for name, values in lifetimes(0.2, np.zeros(codes.max() + 1), random).items()}

    yield Row("ecam", start + "survival, 20% censored; month", subset, of_subjects, by_subject, "Surv({time}, {event})")


def with_outcomes(row: Row, metadata: pd.DataFrame, count: int, random: Random) -> tuple[pd.DataFrame, list[str]]:
    columns, terms = {}, []
    for number in range(count):
        drawn = row.draw(metadata, random)
        columns |= {f"{name}{number}": values for name, values in drawn.items()}
        terms.append(row.term.format(**{name: f"{name}{number}" for name in drawn}))
    return metadata.join(pd.DataFrame(columns, metadata.index)), terms


def error_rates(row: Row, prevalence: str, seed: int, arguments: argparse.Namespace, scratch: Path) -> list[float]:
    """The share of p-values under 0.05, and those of the outcomes with any clade, any feature and any hit."""
    folder, random = arguments.studies / row.study, np.random.default_rng([arguments.seed, seed])
    metadata = row.subset(pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=0, dtype={0: str}), random)
    metadata, terms = with_outcomes(row, metadata, arguments.outcomes // SUBSETS, random)
    metadata.to_csv(scratch / "metadata.tsv", sep="\t")
    command = [
        *(arguments.phylopost, "test", "--table", next(folder.glob("table.tsv*")), "--tree", folder / "tree.nwk"),
        *("--metadata", scratch / "metadata.tsv", "--covariates", row.covariates, "--min-prevalence", prevalence),
        *("--output", scratch / "results.tsv", "--summary", scratch / "summary.json", *arguments.more),
        *(f"--outcome={term}" for term in terms),
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode:
        raise SystemExit(run.stderr)
    summary = json.loads((scratch / "summary.json").read_text())
    outcomes = pd.DataFrame([summary, *summary["more_outcomes"]])
    p_values = pd.read_csv(scratch / "results.tsv", sep="\t", usecols=["p_value"])["p_value"].dropna()
    return [(p_values < 0.05).mean(), *((outcomes[name] > 0).mean() for name in ("clades", "named_features", "hits"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, help="the folder with throat and ecam")
    parser.add_argument("--phylopost", default="target/release/phylopost")
    parser.add_argument("--only", default="", help="a regular expression for a row: study, name, filter")
    parser.add_argument("--outcomes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("more", nargs="*", help="more options of test, after --")
    arguments = parser.parse_intermixed_args()

    print("| Study | Outcome; covariates | Filter | p < 0.05 | Any clade | Any feature | Any hit |\n|" + " --- |" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        for row in [*independent_rows(), *subject_rows()]:
            for prevalence in ("0", "0.1"):
                label = f"{row.study} | {row.name} | {prevalence}"
                if re.search(arguments.only, label):
                    rates = [error_rates(row, prevalence, seed, arguments, Path(scratch)) for seed in range(SUBSETS)]
                    print(f"| {label} | {' | '.join(f'{rate:.3f}' for rate in np.mean(rates, axis=0))} |", flush=True)


if __name__ == "__main__":
    main()
