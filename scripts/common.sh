# Shared by the set-up scripts: the download cache, the libraries, and messages on standard error.

cache=${OPSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/opscope}
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
mkdir -p "$cache"

# Debian's packages of the libraries that opscope is compiled against, on this machine and for AArch64.
libraries=(libcli11-dev libfmt-dev libsimdjson-dev nlohmann-json3-dev libprotozero-dev libexpected-dev
  libbenchmark-dev libflatbuffers-dev libhwy-dev libfxdiv-dev libfp16-dev opencl-c-headers
  libboost-dev libsqlite3-dev zlib1g-dev libminizip-dev libzstd-dev libxxhash-dev libelf-dev libzydis-dev)

say() { printf 'opscope set-up: %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

# Several checkouts or test processes may fill the cache at once. `lock NAME` waits for that lock, and holds it until
# `unlock` or the end of the script.
lock() { exec 9>"$cache/$1.lock" && flock 9; }
unlock() { exec 9>&-; }
