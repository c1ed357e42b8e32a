"""Lets the bundled libraries load on glibc 2.28. They come ready-built, so they cannot be linked again.

Usage: drop_versions.py LIBRARY...

A library names a version for each symbol that it needs. This drops the newer versions, so that the loader takes the
symbol that the system has, or the one that our program exports. A version stays if any of its symbols is unknown here.
"""

import re
import struct
import sys
from typing import Any

from elftools.elf.elffile import ELFFile

NEWER_VERSION = re.compile(r"GLIBC_2\.(29|[3-9]\d)|GLIBCXX_3\.4\.(2[5-9]|[3-9]\d)")
IN_OLDER_SYSTEMS = re.compile(
    r"exp|log|pow|dl(close|error|open|sym)|pthread_(create|join|once|mutex_trylock|mutexattr_(destroy|init|settype))"
    r"|_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"
)
IN_OUR_PROGRAMS = re.compile(r"[fl]?stat(64)?|__libc_single_threaded|_ZSt28__throw_bad_array_new_lengthv")
NO_VERSION = struct.pack("<H", 1)


def needed_versions(section: Any) -> list[tuple[int, Any]]:
    """Each entry of the section .gnu.version_r, with its offset in the file."""
    found = []
    library_offset = section["sh_offset"]
    for library, versions in section.iter_versions():
        offset = library_offset + library["vn_aux"]
        for version in versions:
            found.append((offset, version))
            offset += version["vna_next"]
        library_offset += library["vn_next"]
    return found


def changes_to(elf: Any) -> dict[int, bytes]:
    """The bytes to write at each offset."""
    needs, indexes = elf.get_section_by_name(".gnu.version_r"), elf.get_section_by_name(".gnu.version")
    if needs is None:
        return {}
    versions = needed_versions(needs)
    symbols = list(enumerate(indexes.iter_symbols()))
    changes: dict[int, bytes] = {}
    for offset, version in versions:
        users = {number: symbol.name for number, symbol in symbols if symbol["ndx"] == version["vna_other"]}
        are_known = all(IN_OLDER_SYSTEMS.fullmatch(name) or IN_OUR_PROGRAMS.fullmatch(name) for name in users.values())
        if not (NEWER_VERSION.fullmatch(version.name) and are_known):
            continue
        changes |= {indexes["sh_offset"] + len(NO_VERSION) * number: NO_VERSION for number in users}
        # The entry is now unused, but the loader still checks it. So it becomes a copy of the oldest one of its kind.
        kind = version.name.partition("_")[0] + "_"
        oldest = min((each for _, each in versions if each.name.startswith(kind)), key=numbers_of)
        changes[offset] = struct.pack("<IHHI", oldest["vna_hash"], 0, version["vna_other"], oldest["vna_name"])
    return changes


def numbers_of(version: Any) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version.name)] or [sys.maxsize]


def main(paths: list[str]) -> None:
    for path in paths:
        with open(path, "r+b") as file:
            for offset, data in changes_to(ELFFile(file)).items():
                file.seek(offset)
                file.write(data)


if __name__ == "__main__":
    main(sys.argv[1:])
