"""What `calibrate` found."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """The errors under null outcomes, and the power with planted effects. It prints as the command's tables."""

    summary: dict[str, Any]
    """All the figures: the JSON of `--summary`."""

    tables: str

    qq_plot: str | None
    """The Q-Q plot under null outcomes, as SVG."""

    power_plot: str | None
    """Power against `samples`, or else pseudo-F against the largest c, as SVG."""

    @classmethod
    def _of(cls, texts: Mapping[str, str]) -> Self:
        return cls(json.loads(texts["summary"]), texts["tables"], texts.get("qq_plot"), texts.get("power_plot"))

    @property
    def power(self) -> pd.DataFrame:
        """A row for each effect and number of `samples`, or without those for each scenario and largest c."""
        curves = self.summary["power_by_size"] or self.summary["power"]
        return pd.json_normalize(curves["points"] if curves else [], sep="_")

    def __repr__(self) -> str:
        return self.tables
