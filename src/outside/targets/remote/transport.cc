#include "outside/targets/remote/transport.h"

#include <sys/wait.h>

#include <array>

#include "common/base/text.h"

namespace opscope {
namespace {

// Both clients exit with one status for every failure, so only their words tell the causes apart.
struct ClientFailure {
  std::string_view words;
  ErrorId id;
  std::string_view hint;
};

constexpr std::string_view login_hint =
    "check the user's name, as in --on ssh:pi@HOST, and install your key there with ssh-copy-id";

constexpr auto client_failures = std::to_array<ClientFailure>({
    {"Permission denied (", ErrorId::login_refused, login_hint},
    {"Too many authentication failures", ErrorId::login_refused, login_hint},
    {"Host key verification failed", ErrorId::login_refused, "log in once with ssh, which shows the host's key"},
    {"unauthorized", ErrorId::login_refused, "unlock the device, and allow USB debugging in the dialog that it shows"},
    {"insufficient permissions", ErrorId::login_refused, "let your user open the USB device, as with a udev rule"},
    {"more than one device", ErrorId::usage, "choose one of those that adb devices lists, with --on adb:SERIAL"},
});

constexpr int not_found_status = 127;
constexpr int ssh_failure_status = 255;

}  // namespace

Result<Transport> Transport::parse(const std::string& target) {
  const size_t colon = target.find(':');
  const std::string scheme = lowercase(target.substr(0, colon));
  const std::string address = colon == std::string::npos ? "" : target.substr(colon + 1);
  if (scheme == "adb" && (colon == std::string::npos || !address.empty())) return Transport(true, address);
  if (scheme == "ssh" && !address.empty() && !address.starts_with('-'))
    return Transport(false, address.starts_with("//") ? "ssh:" + address : address);
  return fail(ErrorId::usage, fmt::format("\"{}\" is not ssh:[USER@]HOST, adb or adb:SERIAL{}", target,
                                          scheme == "ssh" || colon != std::string::npos
                                              ? ""
                                              : "; for a host of that name, write ssh:" + target));
}

std::vector<std::string> Transport::shell_command() const {
  if (!is_adb_) return {"ssh", "-T", "--", address_, "sh"};
  if (address_.empty()) return {"adb", "shell", "-T", "sh"};
  return {"adb", "-s", address_, "shell", "-T", "sh"};
}

Error Transport::explain_failure(int status, const std::string& output) const {
  std::vector<std::string_view> lines = split(output, '\n');
  for (std::string_view& line : lines) line = line.substr(0, line.find('\r'));
  std::erase(lines, "");
  for (const ClientFailure& known : client_failures) {
    const auto line = std::ranges::find_if(lines, [&](std::string_view each) { return contains(each, known.words); });
    if (line != lines.end()) return {known.id, std::string(*line), std::string(known.hint)};
  }

  const std::string last_line(lines.empty() ? "its shell ended without an answer" : lines.back());
  const int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : ssh_failure_status;
  if (exit_status == not_found_status && last_line.starts_with(shell_command()[0] + ": "))
    return {ErrorId::installation, last_line, is_adb_ ? "install adb, or put it on PATH" : "install OpenSSH's client"};
  if (is_adb_) {
    return {ErrorId::unreachable, last_line,
            "check that adb devices lists it; for a device on the network, run adb connect first"};
  }
  if (exit_status != ssh_failure_status)
    return {ErrorId::login_refused, last_line, "use an account that may run commands in a shell"};
  return {ErrorId::unreachable, last_line,
          fmt::format("check that it is on and runs an ssh server: ssh {} true", shell_word(address_))};
}

}  // namespace opscope
