# Functions that download Debian's packages of any release and architecture. They keep apt's state in the current
# folder, so they need no root and do not change the system's state.

# Prints the name of the system's release, such as bookworm.
debian_release() (
  source /etc/os-release
  echo "${VERSION_CODENAME:-}"
)

# Prints the address of the system's Debian mirror, or nothing on another distribution.
debian_mirror() (
  source /etc/os-release
  [ "$ID" = debian ] || exit 0
  apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: ${VERSION_CODENAME:-}" 'Component: main' | sed -n 1p
)

# Runs apt-get as if nothing were installed. Set `architecture` first to get the packages of another processor.
private_apt() {
  local arch=${architecture:-$(dpkg --print-architecture)}
  apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt/cache" \
    -o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o Dir::Etc::sourceparts=/dev/null \
    -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Fetches the package lists. Call it once before `private_apt`. Usage: prepare_apt MIRROR RELEASE...
prepare_apt() {
  local release
  mkdir -p apt/lists/partial apt/cache/archives/partial
  for release in "${@:2}"; do
    printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' \
      deb "$1" "$release" deb-src "$1" "$release"
  done >apt/sources.list
  private_apt update
}

# Unpacks packages, with all that they depend on, into a folder. None of their scripts is run.
# Usage: unpack_with_dependencies FOLDER ARGUMENTS_OF_APT_GET_INSTALL...
unpack_with_dependencies() {
  local package link
  private_apt install -y --download-only --no-install-recommends "${@:2}"
  for package in apt/cache/archives/*.deb; do
    dpkg-deb -x "$package" "$1"
    rm "$package"
  done
  # An absolute link would lead out of the folder, to this system's files.
  find "$1" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfnT "$(realpath -sm --relative-to "${link%/*}" "$1$(readlink "$link")")" "$link"
  done
}

# Sets `mirror`, prints the message, and enters an empty working folder in `prefix`. Without a mirror it ends the
# script, and gives the reason why one is needed. Usage: begin_fetch REASON MESSAGE
begin_fetch() {
  mirror=$(debian_mirror)
  [ -n "$mirror" ] || die "$1, and this system has no Debian mirror"
  say "$2 into $prefix"
  rm -rf "$prefix/work"
  mkdir -p "$prefix/work"
  cd "$prefix/work"
}

# Removes the working folder, and enters `prefix`.
end_fetch() {
  cd "$prefix"
  rm -rf work
}
