"""Python objects in the plain forms that the library takes. What they hold is checked there, not here."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_integer_dtype, is_numeric_dtype

if TYPE_CHECKING:
    import biom
    import scipy.sparse

    Table: TypeAlias = pd.DataFrame | NDArray[Any] | scipy.sparse.sparray | scipy.sparse.spmatrix | biom.Table

File: TypeAlias = str | os.PathLike[str]


class Entries(NamedTuple):
    """A table's non-zero values."""

    row_ids: list[str]
    column_ids: list[str]
    rows: NDArray[np.uintp]
    columns: NDArray[np.uintp]
    values: NDArray[np.float64]


class Nodes(NamedTuple):
    """A tree in preorder."""

    parents: list[int]
    lengths: list[float]
    tip_names: list[str]


class Square(NamedTuple):
    """A distance matrix."""

    ids: list[str]
    values: NDArray[np.float64]


class Objects(NamedTuple):
    """The inputs that are not files. Bytes are delimited text."""

    table: Entries | bytes | None = None
    tree: Nodes | None = None
    distances: Square | None = None
    metadata: bytes | None = None
    outcomes: bytes | None = None
    taxonomy: bytes | None = None


def is_a(value: object, module: str, *names: str) -> bool:
    """Test for classes of an optional package, which is imported already if `value` is one of its objects."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def table(table: Any, row_ids: Iterable[object] | None, column_ids: Iterable[object] | None) -> Entries | bytes:
    """Convert a frame, a BIOM table, or a matrix with its ids."""
    if isinstance(table, pd.DataFrame):
        return _frame_table(table)
    if is_a(table, "biom", "Table"):
        return _entries(table.matrix_data, table.ids("observation"), table.ids("sample"))
    if not is_matrix(table):
        raise _wrong_type("table", table, "a DataFrame, a biom Table, a NumPy or SciPy matrix")
    if row_ids is None or column_ids is None:
        raise TypeError("a matrix has no ids of its own, so it needs row_ids and column_ids")
    return _entries(table, row_ids, column_ids)


def is_matrix(table: object) -> bool:
    """Whether this is a table without ids."""
    return isinstance(table, np.ndarray) or is_a(table, "scipy.sparse", "sparray", "spmatrix")


def _frame_table(frame: pd.DataFrame) -> Entries | bytes:
    dtypes = set(frame.dtypes)
    if frame.empty or not all(map(is_numeric_dtype, dtypes)):
        # Ids or lineages are among the columns, or a cell is wrong. The reader of files tells which.
        return _text(frame, ids=not _has_row_numbers(frame))
    if _has_row_numbers(frame):
        # A first column of numbered OTUs would pass for counts.
        raise ValueError("table: its index is only row numbers; give it the ids, as with set_index or index_col=0")
    if all(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
        # Column by column, because a frame made from a sparse matrix may have NaN where the matrix had nothing.
        arrays: list[Any] = [column.array for _, column in frame.items()]
        if all(array.fill_value == 0 or pd.isna(array.fill_value) for array in arrays):
            rows = [array.sp_index.to_int_index().indices for array in arrays]
            columns = np.repeat(np.arange(len(rows)), [len(indices) for indices in rows])
            values = np.concatenate([array.sp_values for array in arrays])
            return _typed(_ids(frame.index), _ids(frame.columns), np.concatenate(rows), columns, values)
    is_plain = all(isinstance(dtype, np.dtype) for dtype in dtypes)
    matrix = frame.to_numpy() if is_plain else frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return _entries(matrix, frame.index, frame.columns)


def _has_row_numbers(frame: pd.DataFrame) -> bool:
    """Whether the index is the one that pandas makes up when it is given none."""
    return frame.index.name is None and is_integer_dtype(frame.index) and frame.index.equals(pd.RangeIndex(len(frame)))


def _entries(matrix: Any, row_ids: Iterable[object], column_ids: Iterable[object]) -> Entries:
    row_names, column_names = _ids(row_ids), _ids(column_ids)
    if matrix.shape != (len(row_names), len(column_names)):
        raise ValueError(
            f"the table's shape is {matrix.shape}, but there are {len(row_names)} row_ids "
            f"and {len(column_names)} column_ids"
        )
    if not isinstance(matrix, np.ndarray):
        # By way of CSR, which sums the entries that SciPy allows to repeat.
        merged = matrix.tocoo().tocsr().tocoo()
        return _typed(row_names, column_names, merged.row, merged.col, merged.data)
    # In the order of memory, which for most frames is by column.
    by_column = matrix.flags.f_contiguous
    flat = np.asarray(matrix).ravel("F" if by_column else "C")
    places = np.flatnonzero(flat != 0)
    outer, inner = np.divmod(places, max(matrix.shape[0 if by_column else 1], 1))
    rows, columns = (inner, outer) if by_column else (outer, inner)
    return _typed(row_names, column_names, rows, columns, flat[places])


def _typed(
    row_ids: list[str], column_ids: list[str], rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]
) -> Entries:
    return Entries(row_ids, column_ids, rows.astype(np.uintp), columns.astype(np.uintp), values.astype(np.float64))


def _ids(ids: Iterable[object]) -> list[str]:
    if isinstance(ids, pd.MultiIndex):
        raise TypeError("ids cannot be a MultiIndex; keep the level that holds them")
    index = ids if isinstance(ids, pd.Index) else pd.Index(list(ids), dtype=object)
    return ["" if missing else str(name) for name, missing in zip(index.tolist(), index.isna(), strict=True)]


def _text(frame: pd.DataFrame, *, ids: bool) -> bytes:
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        raise TypeError("ids cannot be a MultiIndex; keep the level that holds them")
    return frame.to_csv(sep="\t", index=ids, lineterminator="\n").encode()


def metadata(frame: object, name: str) -> bytes:
    """Write a frame as a QIIME 2 metadata file, so that it means what a file would."""
    if not isinstance(frame, pd.DataFrame):
        raise _wrong_type(name, frame, "a DataFrame")
    has_ids = not _has_row_numbers(frame)
    types = [_column_type(dtype) for dtype in frame.dtypes]
    if not any(types):
        return _text(frame, ids=has_ids)
    header, text = _text(frame.iloc[:0], ids=has_ids), _text(frame, ids=has_ids)
    types = types[0 if has_ids else 1 :]
    # A category may be called NA.
    schemes = ["blank" if kind else "" for kind in types]
    directives = "".join("\t".join(row) + "\n" for row in (["#q2:types", *types], ["#q2:missing", *schemes]))
    return header + directives.encode() + text[len(header) :]


def _column_type(dtype: object) -> str:
    """A cell of the row of types."""
    if not isinstance(dtype, pd.CategoricalDtype):
        return ""
    if not dtype.ordered:
        return "categorical"
    return "ordered " + json.dumps([str(level) for level in dtype.categories])


def first_category(frame: object, column: object) -> object:
    """The first category in use, if the column has categories without an order."""
    if isinstance(column, list | tuple) and len(column) == 1:
        (column,) = column
    if not isinstance(frame, pd.DataFrame) or not isinstance(column, str):
        return None
    values = frame.get(column)
    if isinstance(values, pd.Series) and isinstance(values.dtype, pd.CategoricalDtype) and not values.dtype.ordered:
        return next(iter(values.cat.remove_unused_categories().cat.categories), None)
    return None


def taxonomy(taxonomy: object) -> bytes:
    """Convert a series of lineages, or a frame of lineages or ranks."""
    if isinstance(taxonomy, pd.Series):
        return _text(taxonomy.to_frame("Taxon"), ids=True)
    if not isinstance(taxonomy, pd.DataFrame):
        raise _wrong_type("taxonomy", taxonomy, "a Series, a DataFrame")
    return _text(taxonomy, ids=not _has_row_numbers(taxonomy))


def own_lineages(table: Any) -> pd.Series[str] | None:
    """The taxonomy that a BIOM table carries."""
    if not is_a(table, "biom", "Table"):
        return None
    lineages = [(entry or {}).get("taxonomy") or "" for entry in table.metadata(axis="observation") or ()]
    texts = [lineage if isinstance(lineage, str) else _joined(lineage) for lineage in lineages]
    return pd.Series(texts, index=table.ids("observation")) if any(texts) else None


def _joined(names: list[str | None]) -> str:
    """A missing name keeps its place where another follows, since unmarked ranks are counted."""
    last = max((place for place, name in enumerate(names) if name), default=-1)
    return "; ".join(name or "NA" for name in names[: last + 1])


def tree(root: Any) -> Nodes:
    """Flatten a scikit-bio tree, of any depth."""
    if not is_a(root, "skbio", "TreeNode"):
        raise _wrong_type("tree", root, "a scikit-bio TreeNode")
    parents: list[int] = []
    lengths: list[float] = []
    tip_names: list[str] = []
    pending = [(root, 0)]
    while pending:
        node, parent = pending.pop()
        if node.children:
            pending.extend([(child, len(parents)) for child in reversed(node.children)])
        else:
            tip_names.append("" if node.name is None else str(node.name))
        parents.append(parent)
        lengths.append(math.nan if node.length is None else node.length)
    return Nodes(parents, lengths, tip_names)


def distances(matrix: Any) -> Square:
    """Convert a square frame or a scikit-bio matrix."""
    if is_a(matrix, "skbio", "DistanceMatrix"):
        matrix = matrix.to_data_frame()
    if not isinstance(matrix, pd.DataFrame):
        raise _wrong_type("distances", matrix, "a DataFrame, a scikit-bio DistanceMatrix")
    ids = _ids(matrix.index)
    if ids != _ids(matrix.columns):
        raise ValueError("distances: the rows and the columns must have the same ids, in the same order")
    return Square(ids, matrix.to_numpy(dtype=np.float64))


def _wrong_type(name: str, value: object, kinds: str) -> TypeError:
    return TypeError(f"{name} must be {kinds} or a path, not {type(value).__name__}")
