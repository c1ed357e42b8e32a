# Debian 13's packages on any Debian, through an apt state in the current folder. That needs no root
# and leaves the system's alone.

debian_mirror() (
  source /etc/os-release
  [ "$ID" = debian ] || exit 0
  apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: ${VERSION_CODENAME:-}" 'Component: main' | sed -n 1p
)

# Set `architecture` first for another processor's packages.
trixie() {
  local arch=${architecture:-$(dpkg --print-architecture)}
  apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt/cache" \
    -o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o Dir::Etc::sourceparts=/dev/null \
    -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" "$@"
}

prepare_trixie() {
  mkdir -p apt/lists/partial apt/cache/archives/partial
  printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s trixie main\n' \
    deb "$1" deb-src "$1" >apt/sources.list
  trixie update
}
