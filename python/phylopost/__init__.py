"""POST, the phylogeny-guided association test for microbiome features. Start with `test`."""

from typing import TYPE_CHECKING

from . import _native

__all__ = ["Calibration", "CalibrationOptions", "Options", "Results", "calibrate", "test"]
__version__: str = _native.VERSION

if TYPE_CHECKING:
    from ._api import Calibration, CalibrationOptions, Options, Results, calibrate, test
else:
    # pandas is imported at first use, since it would take the command longer than most runs do.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'phylopost' has no attribute {name!r}")
        from . import _api

        return getattr(_api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
