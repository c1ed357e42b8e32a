#include "inside/probe/itt.h"

#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <map>

#include "common/base/text.h"
#include "common/base/variables.h"
#include "inside/probe/probe.h"

namespace opscope::itt {
namespace {

constinit std::atomic<const Subscribers*> subscribed = nullptr;

// The address of each client's state. The probes' lock guards it.
std::vector<uintptr_t>& clients() {
  static auto* all = new std::vector<uintptr_t>;
  return *all;
}

// A client creates its first domain itself, before it connects to us, so only a domain's name tells whose it is. The
// domain then keeps the subscriber's position, counted from 1.
const Subscriber* subscriber_to(const Domain* domain) {
  if (domain == nullptr || domain->name == nullptr) return nullptr;
  const Subscribers all = *subscribed.load(std::memory_order_acquire);
  const std::atomic_ref kept(domain->collector_data);
  int position = kept.load(std::memory_order_relaxed);
  if (position <= 0) {
    const auto found = std::ranges::find(all, std::string_view(domain->name), &Subscriber::domain);
    position = static_cast<int>(found - all.begin()) + 1;
    kept.store(position, std::memory_order_relaxed);
  }
  return position <= std::ssize(all) ? all[position - 1] : nullptr;
}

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

Domain* create_domain(const char* name) {
  return interned_handle<Domain>(name, [](const char* own) {
    Domain domain{.name = own};
    domain.enabled = subscriber_to(&domain) != nullptr ? 1 : 0;
    return domain;
  });
}

void begin_task(const Domain* domain, Id /*task*/, Id /*parent*/, const String* name) {
  if (const Subscriber* subscriber = subscriber_to(domain)) subscriber->begin_task(name);
}

void end_task(const Domain* domain) {
  if (const Subscriber* subscriber = subscriber_to(domain)) subscriber->end_task();
}

void add_metadata(const Domain* domain, const String* format, ...) {  // NOLINT(cert-dcl50-cpp)
  const Subscriber* subscriber = subscriber_to(domain);
  if (subscriber == nullptr || subscriber->describe_task == nullptr) return;
  // oneDNN creates its only format string as it loads, so `format` is null after a late connection.
  if (format != nullptr && std::string_view(format->text) != "%s") return;
  va_list arguments;
  va_start(arguments, format);
  const char* line = va_arg(arguments, const char*);
  va_end(arguments);
  if (line != nullptr && *line != 0) subscriber->describe_task(line);
}

}  // namespace

const String* string_handle(const char* text) {
  return interned_handle<String>(text, [](const char* own) { return String{own}; });
}

void connect(void* client, Subscribers subscribers) {
  static const Subscribers kept = subscribers;
  subscribed.store(&kept, std::memory_order_release);
  const auto ours = std::to_array<std::pair<std::string_view, void*>>({
      {"__itt_domain_create", reinterpret_cast<void*>(create_domain)},
      {"__itt_string_handle_create", reinterpret_cast<void*>(string_handle)},
      {"__itt_task_begin", reinterpret_cast<void*>(begin_task)},
      {"__itt_task_end", reinterpret_cast<void*>(end_task)},
      {"__itt_formatted_metadata_add", reinterpret_cast<void*>(add_metadata)},
  });
  for (Function* function = static_cast<Client*>(client)->functions; function->name != nullptr; ++function) {
    const auto* own = std::ranges::find_if(ours, [&](const auto& entry) { return entry.first == function->name; });
    *function->pointer = own != ours.end() ? own->second : function->without_collector;
  }
  const auto lock = lock_probes();
  clients().push_back(reinterpret_cast<uintptr_t>(client));
}

bool is_connected(const Library& library) {
  const auto lock = lock_probes();
  return std::ranges::any_of(clients(), [&](uintptr_t client) { return library.segment_at(client) != nullptr; });
}

void connect_late(const Library& library, Subscribers subscribers) {
  auto* client = library.find<Client>("__itt__ittapi_global");
  const bool has_none = client != nullptr && client->magic == magic && client->collector == nullptr;
  if (has_none && is_collector()) connect(client, subscribers);
}

void become_collector() {
  if (std::getenv(itt_collector_variable) != nullptr) return;
  setenv(itt_collector_variable, agent_path(), 0);
  setenv(itt_level_variable, "1", 0);
}

bool is_collector() {
  const char* collector = std::getenv(itt_collector_variable);
  return collector != nullptr && contains(collector, "libopscope");
}

std::string why_unseen(std::string_view tasks) {
  if (is_collector()) return {};
  if (attachment.is_from_outside)
    return fmt::format("its {} are seen only if the program is started under opscope record", tasks);
  return fmt::format("{} does not name opscope's library", itt_collector_variable);
}

}  // namespace opscope::itt
