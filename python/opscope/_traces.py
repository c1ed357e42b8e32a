"""Remembers the file that a Profile was made from, so that `compare` can read it again."""

import os
import re
import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ._command import Error


def version_of(path: Path) -> tuple[int, ...] | None:
    """A value that changes when the file is replaced or written to. It is None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class TraceFile:
    """A file's path, and its version at the time when the profile was made."""

    path: Path
    version: tuple[int, ...] | None

    def __deepcopy__(self, _memo: object) -> "TraceFile":
        return self  # Copies of a Profile share this object, so a temporary file stays until the last of them is gone.

    def unchanged_path(self) -> Path:
        if self.version is None or version_of(self.path) != self.version:
            raise Error(
                f"{self.path}: the file of this profile has changed or is gone",
                "keep each trace in a file of its own with output=, and compare those files",
                "file",
            )
        return self.path


def refer_to(path: str | os.PathLike[str]) -> TraceFile:
    absolute = Path(os.fsdecode(path)).absolute()
    return TraceFile(absolute, version_of(absolute))


def remove(path: str, creator_pid: int) -> None:
    if os.getpid() == creator_pid:  # A forked child must leave its parent's file alone.
        with suppress(OSError):
            os.unlink(path)


def keep(trace: str | os.PathLike[str], name: str) -> TraceFile:
    """Moves `trace` to a temporary file, which is removed when the returned object is deleted or Python exits.

    `name` becomes part of the file's name, because a comparison shows that name for each side.
    """
    plain_name = re.sub(r"\W+", "-", name, flags=re.ASCII)[:40]
    descriptor, path = tempfile.mkstemp(prefix=f"opscope-{plain_name}-", suffix=".trace")
    try:
        os.close(descriptor)
        os.chmod(trace, 0o600)  # The file is about to move to a folder that other users can read.
        shutil.move(trace, path)
        kept = refer_to(path)
        weakref.finalize(kept, remove, path, os.getpid())
    except BaseException:
        os.unlink(path)
        raise
    return kept
