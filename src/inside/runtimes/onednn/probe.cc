#include "inside/runtimes/onednn/probe.h"

#include <cstdarg>
#include <cstdlib>
#include <map>

#include "common/base/text.h"
#include "common/base/variables.h"
#include "common/tracefile/intern.h"
#include "inside/runtimes/onednn/itt.h"

namespace opscope::onednn {
namespace {

constexpr std::string_view execute_domain = "dnnl::primitive::execute";

// The open spans of this thread. Primitives nest only when one calls the program's own code, so a few levels are
// enough.
struct Running {
  std::array<recorder::OpenSpan, 4> spans;
  size_t depth;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Running running{};

// Whether `domain` is the one in which oneDNN reports its primitives. The `enabled` flag cannot tell, because a client
// creates its first domain before it connects to us.
bool is_ours(const itt::Domain* domain) { return domain != nullptr && domain->name == execute_domain; }

// Returns the one T for `text`, and makes it on the first call. It is never freed, because clients keep the pointer.
template <class T>
T* interned_handle(const char* text, auto make) {
  static auto* all = new std::map<std::string, T, std::less<>>;
  if (text == nullptr) return nullptr;
  const auto lock = lock_probes();
  const auto [entry, added] = all->try_emplace(text);
  if (added) entry->second = make(entry->first.c_str());
  return &entry->second;
}

itt::Domain* create_domain(const char* name) {
  return interned_handle<itt::Domain>(name,
                                      [](const char* own) { return itt::Domain{own == execute_domain ? 1 : 0, own}; });
}

itt::String* create_string(const char* text) {
  return interned_handle<itt::String>(text, [](const char* own) { return itt::String{own}; });
}

void begin_task(const itt::Domain* domain, itt::Id /*task*/, itt::Id /*parent*/, const itt::String* kind) {
  if (!is_ours(domain) || running.depth++ >= running.spans.size()) return;
  recorder::OpenSpan& span = running.spans[running.depth - 1] = {};
  if (!recorder::enabled() || kind == nullptr) return;
  static constinit std::atomic_flag reported;
  if (!reported.test() && !reported.test_and_set()) report_probe(probe.runtime);
  span = recorder::OpenSpan(recorder::named_site(Level::kernel, kind->text, kind->text, Role::work, dialects::onednn));
}

void end_task(const itt::Domain* domain) {
  if (!is_ours(domain) || running.depth == 0) return;
  if (--running.depth < running.spans.size()) running.spans[running.depth].end();
}

// `line` has the format of oneDNN's verbose log:
// "cpu,convolution,jit:avx2,forward_training,…,mb2_ic16oc32_ih32oh30kh3…".
Site describe(std::string_view line) {
  auto fields = split(line, ',');
  fields.resize(std::max<size_t>(fields.size(), 4));
  return {.level = Level::kernel,
          .name = fmt::format("{} {} {}", fields[1], fields[2], fields.back()),
          .type = std::string(fields[1]),
          .dialect = std::string(dialects::onednn)};
}

// From 3.12 on, oneDNN calls this just after begin_task, with a description of the primitive.
void add_metadata(const itt::Domain* domain, const itt::String* format, ...) {  // NOLINT(cert-dcl50-cpp)
  if (!is_ours(domain) || running.depth - 1 >= running.spans.size() || !recorder::enabled()) return;
  // oneDNN creates its only format string as it loads, so `format` is null after a late connection.
  if (format != nullptr && std::string_view(format->text) != "%s") return;
  va_list arguments;
  va_start(arguments, format);
  const char* line = va_arg(arguments, const char*);
  va_end(arguments);
  if (line == nullptr || *line == 0) return;
  running.spans[running.depth - 1].set_site(
      recorder::intern(recorder::Fingerprint().add(probe.runtime).add(line), [&] { return describe(line); }));
}

bool is_collector() {
  const char* collector = std::getenv(itt_collector_variable);
  return collector != nullptr && contains(collector, "libopscope");
}

}  // namespace

void connect_itt(void* client) {
  const auto ours = std::to_array<std::pair<std::string_view, void*>>({
      {"__itt_domain_create", reinterpret_cast<void*>(create_domain)},
      {"__itt_string_handle_create", reinterpret_cast<void*>(create_string)},
      {"__itt_task_begin", reinterpret_cast<void*>(begin_task)},
      {"__itt_task_end", reinterpret_cast<void*>(end_task)},
      {"__itt_formatted_metadata_add", reinterpret_cast<void*>(add_metadata)},
  });
  for (itt::Function* function = static_cast<itt::Client*>(client)->functions; function->name != nullptr; ++function) {
    const auto* own = std::ranges::find_if(ours, [&](const auto& entry) { return entry.first == function->name; });
    *function->pointer = own != ours.end() ? own->second : function->without_collector;
  }
}

void become_collector() {
  if (std::getenv(itt_collector_variable) != nullptr) return;
  setenv(itt_collector_variable, agent_path(), 0);
  setenv(itt_level_variable, "1", 0);
}

void connect_late(const Library& library) {
  auto* client = library.find<itt::Client>("__itt__ittapi_global");
  const bool has_none = client != nullptr && client->magic == itt::magic && client->collector == nullptr;
  if (has_none && is_collector()) connect_itt(client);
}

Result<> attach(const Library& /*library*/) {
  if (is_collector()) return {};
  if (attachment.is_from_outside)
    return fail(ErrorId::unsupported, "its primitives are seen only if the program is started under opscope record");
  return fail(ErrorId::unsupported, fmt::format("{} does not name opscope's library", itt_collector_variable));
}

std::span<const Probe> probes() { return {&probe, 1}; }

}  // namespace opscope::onednn
