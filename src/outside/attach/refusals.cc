#include "outside/attach/refusals.h"

#include <linux/capability.h>
#include <unistd.h>

#include "common/base/sysfs.h"
#include "common/base/text.h"

namespace opscope {
namespace {

constexpr const char* from_the_start = "start it under opscope record instead";

bool may_trace_anything() {
  return (std::strtoull(status_field(getpid(), "CapEff").c_str(), nullptr, 16) >> CAP_SYS_PTRACE & 1) != 0;
}

}  // namespace

std::string status_field(pid_t process, std::string_view name) {
  const std::string status = read_text(fmt::format("/proc/{}/status", process));
  const std::string start = fmt::format("{}:\t", name);
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(start)) return std::string(line.substr(start.size()));
  }
  return {};
}

Result<> check_attachable(pid_t process) {
  const std::string state = status_field(process, "State");
  if (state.empty() || state.starts_with('Z'))
    return fail(ErrorId::no_process, "there is no such process",
                "give its id as ps shows it where opscope runs; a container has numbers of its own");
  if (const std::string group = status_field(process, "Tgid"); group != std::to_string(process))
    return fail(ErrorId::no_process, fmt::format("it is a thread of process {}", group), "give the id of the process");
  if (process == getpid()) return fail(ErrorId::usage, "it is opscope itself");
  if (state.starts_with('T')) return fail(ErrorId::unsupported, "it is stopped", fmt::format("kill -CONT {}", process));
  if (status_field(process, "Seccomp") == "1")
    return fail(ErrorId::unsupported, "it is in seccomp's strict mode, which would kill it for loading the agent");
  if (contains(status_field(process, "x86_Thread_features"), "shstk"))
    return fail(ErrorId::unsupported, "it has a shadow stack, which lets no thread be borrowed", from_the_start);
  return {};
}

tl::unexpected<Error> explain_forbidden(pid_t process) {
  const auto refuse = [](std::string_view cause, std::string_view way_out) {
    return fail(ErrorId::forbidden, fmt::format("ptrace is not allowed, because {}", cause),
                fmt::format("{}, or {}", way_out, from_the_start));
  };
  const auto yama = sysfs::read_integer("/proc/sys/kernel/yama/ptrace_scope").value_or(0);
  const char* as_root = geteuid() == 0 ? "give opscope the capability SYS_PTRACE (docker run --cap-add SYS_PTRACE)"
                                       : "run opscope with sudo";
  if (const std::string tracer = status_field(process, "TracerPid"); !tracer.empty() && tracer != "0")
    return refuse(fmt::format("process {} is tracing it", tracer), "detach that debugger");
  if (yama == 3) return refuse("kernel.yama.ptrace_scope is 3", "boot with a lower value");
  if (!may_trace_anything()) {
    if (status_field(process, "Uid") != status_field(getpid(), "Uid"))
      return refuse("it belongs to another user", as_root);
    if (yama != 0)
      return refuse(fmt::format("kernel.yama.ptrace_scope is {}", yama),
                    fmt::format("{}, or set that to 0 with sysctl", as_root));
    if (access(fmt::format("/proc/{}/mem", process).c_str(), R_OK) != 0 || status_field(getpid(), "Seccomp") == "0")
      return refuse("it has more privileges than opscope, has changed its user, or has made itself undumpable",
                    as_root);
  }
  return refuse("a seccomp filter or a security module forbids it", "run opscope outside the container or sandbox");
}

tl::unexpected<Error> explain_loader_error(std::string_view message) {
  const char* way_out = from_the_start;
  if (contains(message, "GLIBC_"))
    way_out = "its C library is older than the agent needs; use an opscope that was built for it";
  if (contains(message, "static TLS"))
    way_out = "start it with GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096, or under opscope record";
  if (contains(message, "No such file")) way_out = "its root needs /proc and libgcc_s.so.1";
  return fail(ErrorId::unsupported, fmt::format("it cannot load the agent: {}", message), way_out);
}

}  // namespace opscope
