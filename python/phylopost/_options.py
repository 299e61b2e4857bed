"""Keyword arguments, and the command's flags that they stand for."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypedDict

from . import _native

Level = str | float | bool


class _RunOptions(TypedDict, total=False):
    """What `test` and `calibrate` both take."""

    rank: str | None
    label: str | None
    sheet: str | None
    metadata_sheet: str | None
    taxonomy_sheet: str | None
    case: Level | None
    reference: Level | None
    subject: str | None
    where: Mapping[str, Level | Iterable[Level]] | str | Iterable[str] | None
    min_prevalence: float
    min_abundance: float
    min_depth: float
    c: Iterable[float] | None
    neighbours: Literal["tree", "coabundance", "both", "taxonomy"]
    coabundance_c: Iterable[float] | None
    metric: Literal["aitchison", "bray-curtis", "weighted-unifrac"]
    distance_sd: float | None
    pseudo_count: float | None
    values: Literal["counts", "proportions"] | None
    as_published: bool
    keep_all_reads: bool
    adjust: Literal["bh", "tsbh", "by", "holm", "hochberg", "hommel", "bonferroni", "none"]
    alpha: float
    permutations: int | None
    family_wise_permutations: int | None
    seed: int
    exact: bool
    device: Literal["auto", "cpu", "gpu"]
    threads: int | None
    gpus: Iterable[int] | None
    gpu_memory: float
    route: Literal["auto", "explicit", "factored"]


class Options(_RunOptions, total=False):
    """The keywords of `test` that tune a run. Each is a flag of `phylopost test --help`, with `_` for `-`."""

    per_c: bool
    max_q: float | None


class CalibrationOptions(_RunOptions, total=False):
    """The same for `calibrate`, and `phylopost calibrate --help`."""

    replicates: int | None
    case_depth: float | None
    subject_correlation: float
    ignore_subjects: bool
    planted: int
    scenarios: Iterable[int]
    planting: Literal["counts", "outcome"]
    effect: float | Iterable[float] | None
    samples: Iterable[int] | None
    hubs: int
    feature_sets: str | os.PathLike[str] | None


def flags(function: str, keywords: Mapping[str, object]) -> Iterator[str]:
    """Spell the keywords of a function as flags. The library checks their values."""
    takes_value = _native.keywords(function)
    for name, value in keywords.items():
        if name not in takes_value:
            hint = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, takes_value, 1))
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{hint}")
        flag = "--" + name.replace("_", "-")
        if value is None:
            continue
        if takes_value[name]:
            if not (texts := list(_texts(value))) and not isinstance(value, Mapping):
                raise ValueError(f"{name} is empty")
            yield from (f"{flag}={text}" for text in texts)
        elif value not in (True, False):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        elif value:
            yield flag


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | bytes | os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, Mapping):
        yield from (f"{key}={text}" for key, values in value.items() for text in _texts(values))
    elif isinstance(value, Iterable):
        yield from (text for item in value for text in _texts(item))
    else:
        yield str(value)
