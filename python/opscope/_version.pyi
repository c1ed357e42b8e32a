"""The build writes this module, with the version of CMakeLists.txt."""

version: str
