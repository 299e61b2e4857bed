"""The results as a data frame."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from . import _native
from ._inputs import File

Values = list[str | None] | list[list[str]] | bytes
Column = tuple[str, str, Values]


class Results(pd.DataFrame):
    """A row for each tested feature, the smallest p-value first. What is derived from it is a plain DataFrame."""

    # The attributes that pandas keeps in a pickle.
    _metadata = ["summary", "clades"]  # noqa: RUF012

    summary: dict[str, Any]
    """What went in, what was dropped and why: the JSON of `--summary`."""

    clades: pd.DataFrame
    """A row for each clade that differs: the table of `--clades`, with `members` as lists."""

    _run: _native.Run | None = None

    @classmethod
    def _of(cls, run: _native.Run, columns: Iterable[Column]) -> Self:
        results = cls(_by_name(columns))
        results.clades = pd.DataFrame(_by_name(run.clades()))
        results.summary = json.loads(run.summary())
        results._run = run
        return results

    def report(self, explain: str | Iterable[str] = ()) -> str:
        """Return the report as one HTML page. The features to `explain` get a figure, as the top hits do."""
        return self._finished_run().report(_listed(explain))

    def write_report(self, path: File, explain: str | Iterable[str] = ()) -> None:
        """Save the report."""
        Path(path).write_bytes(self.report(explain).encode())

    def figures(self, explain: str | Iterable[str] = ()) -> dict[str, str]:
        """Return the report's figures as SVG, and annotation for iTOL and Empress, by file name."""
        return self._finished_run().figures(_listed(explain))

    def _finished_run(self) -> _native.Run:
        if self._run is None:
            raise RuntimeError("a report needs the run itself, which a pickled copy of the results lacks")
        return self._run


def _by_name(columns: Iterable[Column]) -> "dict[str, pd.Series[Any]]":
    return {name: _series(dtype, values) for name, dtype, values in columns}


def _series(dtype: str, values: Values) -> "pd.Series[Any]":
    if isinstance(values, bytes):
        return pd.Series(np.frombuffer(values), dtype=dtype, copy=True)
    return pd.Series(values, dtype=dtype)


def _listed(ids: str | Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(ids)
