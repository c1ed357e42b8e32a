"""Says where a model's inference time goes. docs/python.md describes the package."""

from . import _version
from ._command import Error
from ._jobs import compare, load, profile, run
from ._library import range
from ._results import Comparison, GateError, Profile, Sweep

__all__ = ["Comparison", "Error", "GateError", "Profile", "Sweep", "compare", "load", "profile", "range", "run"]
__version__: str = _version.version

for _public in (Comparison, Error, GateError, Profile, Sweep, range):
    _public.__module__ = __name__  # Tracebacks and pickles then name the package, not a private module.
