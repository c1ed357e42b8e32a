// Makes libopscope a collector for Intel's ITT API, through which a library reports its tasks. A process has only one
// collector, so each probe subscribes to the domain that it needs, in Probe::itt_subscriber.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "inside/probe/itt_layout.h"
#include "inside/probe/library.h"

namespace opscope::itt {

// Its functions are called on the thread that runs the task, whether or not recording is on.
struct Subscriber {
  std::string_view domain;
  void (*begin_task)(const String* name);  // `name` is null if the library made it before it was connected.
  void (*end_task)();
  void (*describe_task)(const char* line) = nullptr;  // A library may describe the task that it has just begun.
};

using Subscribers = std::span<const Subscriber* const>;

// Each library that uses ITT calls this once, through the agent's __itt_api_init. `subscribers` must last for ever.
void connect(void* client, Subscribers subscribers);

// Connects a library that has already looked for a collector and found none. PyTorch looks only once, as it loads.
void connect_late(const Library& library, Subscribers subscribers);

// Sets the environment variables that make libraries report to libopscope, unless they already name a collector.
void become_collector();
bool is_collector();

// Why a runtime's tasks will not be reported to libopscope, or nothing if they will. `tasks` is its word for them.
std::string why_unseen(std::string_view tasks);

// A library looks for a collector only once, so it stays unconnected if it was in use before become_collector().
bool is_connected(const Library& library);

// Returns the handle that every library gets for this text, so that names can be compared by address.
const String* string_handle(const char* text);

}  // namespace opscope::itt
