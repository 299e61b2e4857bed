"""The test, and its calibration."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar, Unpack

import pandas as pd

from . import _inputs, _native
from ._calibration import Calibration
from ._inputs import File
from ._options import CalibrationOptions, Options, flags
from ._results import Results

if TYPE_CHECKING:
    import skbio

__all__ = ["Calibration", "CalibrationOptions", "Options", "Results", "calibrate", "test"]

Plain = TypeVar("Plain")

# Without a desktop, Mesa's layer that picks the display's GPU prints an error in a run that succeeds.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")


def test(
    table: _inputs.Table | File,
    tree: skbio.TreeNode | File | None,
    metadata: pd.DataFrame | File,
    *,
    outcome: str | Iterable[str] | None = None,
    covariates: str | Iterable[str] | None = None,
    outcomes: pd.DataFrame | File | None = None,
    distances: pd.DataFrame | skbio.DistanceMatrix | File | None = None,
    taxonomy: pd.Series[str] | pd.DataFrame | File | None = None,
    row_ids: Iterable[object] | None = None,
    column_ids: Iterable[object] | None = None,
    quiet: bool = False,
    **options: Unpack[Options],
) -> Results:
    """Test every feature and clade of a table for association with an outcome.

    Any input may be the path of a file that the command reads.

    Args:
        table: Counts or proportions, with samples as rows or as columns.
        tree: The features' phylogeny. With neither it nor `distances`, each feature is tested alone.
        metadata: A row for each sample, joined to the table by id.
        outcome: The metadata column to test, or a term such as "a:b" or "Surv(days, event)", or several.
        covariates: An R formula such as "age + sex", or a list of column names.
        outcomes: In place of `outcome`, a table by sample whose every column is an outcome.
        distances: Distances between the features, in place of `tree`.
        taxonomy: Lineages by feature id, in place of the table's own.
        row_ids: The ids of the rows, if the table is a NumPy or SciPy matrix.
        column_ids: The ids of its columns.
        quiet: Do not print the account of the run to standard error.
        **options: See `Options`.

    Raises:
        ValueError: The data, the model or an option cannot be used. The message says why.
        TypeError: An argument is of the wrong kind, or unknown.
        OSError: A file cannot be read.
        RuntimeError: A GPU was required, and is absent or failed.
    """
    keywords = {**options, "outcome": outcome, "covariates": _formula(covariates)}
    objects = _objects(keywords, (table, row_ids, column_ids), tree, metadata, outcomes, distances, taxonomy)
    run, columns = _native.test(list(flags("test", keywords)), objects)
    if not quiet:
        print(run.account, file=sys.stderr)
    return Results._of(run, columns)


# pytest would otherwise run it wherever a test module imports it by name.
test.__test__ = False  # type: ignore[attr-defined]


def calibrate(
    table: _inputs.Table | File,
    tree: skbio.TreeNode | File | None,
    metadata: pd.DataFrame | File,
    *,
    outcome: str,
    covariates: str | Iterable[str] | None = None,
    distances: pd.DataFrame | skbio.DistanceMatrix | File | None = None,
    taxonomy: pd.Series[str] | pd.DataFrame | File | None = None,
    row_ids: Iterable[object] | None = None,
    column_ids: Iterable[object] | None = None,
    quiet: bool = False,
    **options: Unpack[CalibrationOptions],
) -> Calibration:
    """Check the error rates and the power on this study, with made-up outcomes like the real one.

    The arguments and the exceptions are those of `test`. With `samples=[50, 100, 200]` it gives the power at those
    numbers of samples. See `CalibrationOptions` for the other keywords.
    """
    keywords = {**options, "outcome": outcome, "covariates": _formula(covariates)}
    objects = _objects(keywords, (table, row_ids, column_ids), tree, metadata, None, distances, taxonomy)
    texts = _native.calibrate(list(flags("calibrate", keywords)), objects)
    if not quiet:
        print(texts["account"], file=sys.stderr)
    return Calibration._of(texts)


def _objects(
    keywords: dict[str, object],
    table_with_ids: tuple[object, Iterable[object] | None, Iterable[object] | None],
    tree: object,
    metadata: object,
    outcomes: object,
    distances: object,
    taxonomy: object,
) -> _inputs.Objects:
    """Convert the inputs that are objects, and add to the keywords those that are files."""
    table, row_ids, column_ids = table_with_ids
    if (row_ids is not None or column_ids is not None) and not _inputs.is_matrix(table):
        raise TypeError("row_ids and column_ids are for a NumPy or SciPy matrix; this table has its own ids")
    if keywords.get("case") is None and keywords.get("reference") is None:
        keywords["reference"] = _inputs.first_category(metadata, keywords["outcome"])

    def held(name: str, value: object, convert: Callable[[object], Plain], *, required: bool = False) -> Plain | None:
        if isinstance(value, str | os.PathLike):
            keywords[name] = value
        elif value is not None:
            # The command's definition wants a file here, though it is never opened.
            keywords[name] = name if required else None
            return convert(value)
        return None

    return _inputs.Objects(
        table=held("table", table, lambda table: _inputs.table(table, row_ids, column_ids), required=True),
        metadata=held("metadata", metadata, lambda frame: _inputs.metadata(frame, "metadata"), required=True),
        outcomes=held("outcomes", outcomes, lambda frame: _inputs.metadata(frame, "outcomes"), required=True),
        tree=held("tree", tree, _inputs.tree),
        distances=held("distances", distances, _inputs.distances),
        taxonomy=held("taxonomy", _inputs.own_lineages(table) if taxonomy is None else taxonomy, _inputs.taxonomy),
    )


def _formula(covariates: str | Iterable[str] | None) -> str | None:
    if covariates is None or isinstance(covariates, str):
        return covariates
    return " + ".join(f"`{name}`" for name in covariates) or None
