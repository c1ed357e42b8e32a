#include "outside/targets/remote/install_kit.h"

#include "common/base/text.h"
#include "outside/measure/installation.h"
#include "outside/measure/launch.h"
#include "outside/targets/remote/kit.h"
#include "outside/targets/remote/store.h"

namespace opscope {
namespace {

constexpr const char* folder_variable = "OPSCOPE_TARGET_FOLDER";

struct ShellResult {
  bool is_success = false;
  std::string output;  // without the line break at its end

  std::string last_line() const { return output.substr(output.rfind('\n') + 1); }
};

// The scripts use only what POSIX, BusyBox and Android's shell all have. A shell may read ahead, so a script's `input`
// is sent only once the script is running. Whatever a login prints comes before the first marker, and is dropped.
Result<ShellResult> run_script(Link& link, std::string_view script, std::string_view input = {},
                               int64_t silence_ns = longest_silence_ns) {
  constexpr std::string_view begins = "opscope: the script begins";
  constexpr std::string_view ends = "opscope: the script ended with ";
  TRY(link.write(
      fmt::format("{{ echo; echo {}; {{ {}\n}} 2>&1; status=$?; echo; echo {}$status; }}\n", begins, script, ends)));
  while (TRY(link.read_line()) != begins) continue;
  TRY(link.write(input));
  link.allow_silence(silence_ns);
  ShellResult result;
  std::string line;
  while (!(line = TRY(link.read_line())).starts_with(ends)) result.output += line + '\n';
  result.is_success = line.substr(ends.size()) == "0";
  result.output.erase(result.output.find_last_not_of('\n') + 1);
  return result;
}

std::string word_of(const Path& path) { return shell_word(path.native()); }

std::string other_folder_hint(std::string_view kind) {
  return fmt::format("set {} on this machine to a folder of the target {}", folder_variable, kind);
}

Result<std::string> architecture_of(const std::string& system) {
  if (system == "Linux x86_64" || system == "Linux aarch64") return system.substr(system.find(' ') + 1);
  return fail(ErrorId::wrong_architecture,
              fmt::format("it is {}, and opscope runs only on Linux and Android, for x86_64 and aarch64", system),
              system.starts_with("Linux arm") ? "if its processor has 64 bits, install a 64-bit system on it"
                                              : "choose another target");
}

// Android's shell user can write to /data/local/tmp alone.
Result<Path> make_store(Link& link) {
  const std::string chosen = environment_variable(folder_variable);
  const std::string choose =
      chosen.empty()
          ? R"(if [ -w /data/local/tmp ]; then parent=/data/local/tmp; else parent=${XDG_CACHE_HOME:-$HOME/.cache}; fi)"
          : "parent=" + word_of("." / Path(chosen));
  const ShellResult made = TRY(run_script(
      link,
      fmt::format(R"(umask 077; {0}; mkdir -p "$parent/opscope/target/{1}" && (cd "$parent/opscope/target" && pwd) )",
                  choose, bundles_folder)));
  if (!made.is_success) return fail(ErrorId::file, made.last_line(), other_folder_hint("that you can write to"));
  // The loader would split its list of folders there.
  if (made.output.find_first_of(":;$") != std::string::npos)
    return fail(ErrorId::file, made.output + ": programs cannot be loaded from this path",
                other_folder_hint("without : ; or $"));
  return made.output;
}

std::string command_in(const Path& folder, const Kit& kit) {
  return fmt::format("{} --library-path {} {}", word_of(folder / kit.loader), shell_word(kit_library_path(folder)),
                     word_of(folder / "bin/opscope"));
}

// An empty file runs as an empty script, wherever programs may run.
Result<> start_new_folder(Link& link, const Path& store) {
  const ShellResult made = TRY(run_script(
      link,
      fmt::format(
          R"(new={}$$; trap 'rm -rf "$new"' EXIT; trap exit HUP PIPE TERM; rm -rf "$new"; mkdir "$new" && touch "$new/empty")",
          word_of(store / bundles_folder / new_kit_prefix))));
  if (!made.is_success) return fail(ErrorId::file, made.last_line(), other_folder_hint("that you can write to"));
  if (TRY(run_script(link, "echo ab | head -c 1")).output != "a")
    return fail(ErrorId::unsupported, "its shell has no head -c, which takes in files",
                "use a system with BusyBox, coreutils or the toybox of Android 9 or later");
  if (TRY(run_script(link, R"(chmod +x "$new/empty" && "$new/empty" && rm "$new/empty")")).is_success) return {};
  return fail(ErrorId::no_exec, fmt::format("programs may not run from {}", store.native()),
              other_folder_hint("that is not mounted noexec"));
}

// After a failed write the rest of the part is still read, because the shell would take it for commands.
Result<> write_part(Link& link, const Path& store, const Path& name, std::string_view part) {
  const ShellResult written = TRY(run_script(
      link,
      fmt::format(
          R"({{ head -c {0} || kill -9 $$; }} | {{ mkdir -p "$new"/{1} && cat >>"$new"/{2} || ! cat >/dev/null; }})",
          part.size(), word_of(name.parent_path()), word_of(name)),
      part));
  if (written.is_success) return {};
  return fail(ErrorId::no_room, fmt::format("cannot write opscope into {}: {}", store.native(), written.last_line()),
              full_store_hint());
}

Result<> send_kit(Link& link, const Kit& kit, const Digest& digest, const Path& store, const Progress& progress) {
  TRY(start_new_folder(link, store));
  double sent = 0;
  TRY(read_bundle_again(kit.files, digest, [&](const std::string& name, std::string_view part) {
    progress("sending opscope", sent / static_cast<double>(digest.bytes));
    sent += static_cast<double>(part.size());
    return write_part(link, store, name, part);
  }));
  // After sync, a power cut cannot leave a kit with holes. Another login may have sent the same kit meanwhile.
  progress("writing opscope to its disk", std::nullopt);
  TRY(run_script(link,
                 fmt::format(R"(chmod -R u+x "$new"; sync; [ -d {0} ] || mv "$new" {0})",
                             word_of(store / bundles_folder / digest.hash)),
                 {}, 10 * longest_silence_ns));
  return {};
}

}  // namespace

Result<std::string> await_shell(Link& link) { return TRY(run_script(link, "uname -sm")).last_line(); }

Result<StartedKit> start_kit(Link& link, const std::string& system, uint64_t store_limit, const Progress& progress) {
  const std::string architecture = TRY(architecture_of(system));
  const Kit kit = TRY(kit_for(architecture));
  const Digest digest = TRY(read_bundle(kit.files));
  link.allow_silence(longest_silence_ns);
  const Path store = TRY(make_store(link));
  const Path folder = store / bundles_folder / digest.hash;
  const std::string command = command_in(folder, kit);

  // A copy that does not start is replaced.
  ShellResult version = TRY(
      run_script(link, fmt::format("[ -d {0} ] && {{ {1} --version || ! rm -rf {0}; }}", word_of(folder), command)));
  if (!version.is_success) {
    TRY(send_kit(link, kit, digest, store, progress));
    version = TRY(run_script(link, command + " --version"));
  }
  if (!version.is_success) {
    return fail(ErrorId::unsupported, "opscope does not start there: " + version.last_line(),
                "check that the target lets you run programs of your own");
  }
  if (version.last_line() != "opscope " OPSCOPE_VERSION) {
    return fail(ErrorId::installation,
                fmt::format("the kit for {} is {}, and this is " OPSCOPE_VERSION, architecture, version.last_line()),
                how_to_get_kit(architecture));
  }
  // The shell stays, because it says so if opscope is killed.
  TRY(link.write(fmt::format("OPSCOPE_CACHE={} {} {} {} {}; exit\n", word_of(store.parent_path()), command,
                             serve_command, word_of(store), store_limit)));
  return StartedKit{architecture, store};
}

std::string full_store_hint() { return "free some space there, or " + other_folder_hint("that has more"); }

}  // namespace opscope
