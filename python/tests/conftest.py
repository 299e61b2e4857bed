import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "study"
COMMAND = Path(sys.executable).with_name("phylopost")


def shared(path):
    full = ROOT.parent / "shared" / path
    if not full.exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"needs ../shared/{path}")
    return full


def read_frame(path):
    return pd.read_csv(path, sep="\t", index_col=0, converters={0: str})


def command_results(*arguments):
    done = subprocess.run([COMMAND, "test", *arguments], capture_output=True, check=True)
    return pd.read_csv(io.BytesIO(done.stdout), sep="\t", dtype={"feature_id": str})


def assert_same_numbers(results, printed):
    """To the digits that the command prints."""
    assert list(results.columns) == list(printed.columns)
    for name, column in results.items():
        if pd.api.types.is_numeric_dtype(column):
            digits = (
                6 if name in {"own_share", "prevalence", "mean_abundance"} or name.startswith("feature_effect") else 7
            )
            np.testing.assert_allclose(column.astype(float), printed[name], rtol=5.01 * 10.0**-digits, err_msg=name)
        else:
            assert list(column.astype(object).fillna("")) == list(printed[name].astype(object).fillna("")), name


@pytest.fixture
def table():
    return read_frame(EXAMPLE / "table.tsv")


@pytest.fixture
def metadata():
    return read_frame(EXAMPLE / "metadata.tsv")


@pytest.fixture
def tree():
    return EXAMPLE / "tree.nwk"
