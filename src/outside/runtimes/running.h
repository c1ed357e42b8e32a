// The part of a runtime's descriptor that says how to run a model on it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outside/runtimes/model_format.h"
#include "outside/trace/trace.h"

namespace opscope {

enum class WorkerKind : uint8_t {
  embedded,  // the program worker-NAME, which is linked to opscope's own copy of the runtime
  native,    // the program worker-NAME, which loads the user's shared library
  python,    // the script worker_NAME.py, which imports the user's Python package
};

// Where the user's copy of a runtime is found.
struct LibraryLocation {
  std::string_view file;            // the library's file name, without a version
  std::string_view python_package;  // the package that ships it
  std::string_view package_folder;  // the library's folder inside that package
  std::string_view install;         // the command that installs it
  std::string_view first_version;   // the oldest usable release of the package, if some older ones lack the library
  // For --on: how the names of libraries begin that are opened at run time, and so must be sent with the library.
  // A group is sent if the library, or one that it links to, belongs to it.
  std::vector<std::string_view> plugin_prefixes;
  std::vector<std::string_view> plugins;  // how the names begin of further such libraries, which are always sent
  std::vector<std::string_view> plugin_folders = {"."};  // where those are, relative to the library's folder
  std::string_view wheel;  // for --on: the package on PyPI whose wheels hold the library, for every architecture
};

// What the user's --set options mean for measuring.
struct SettingEffects {
  bool uses_device = false;  // the model runs on a device other than the CPU
  // Whether more threads may work than --threads asks for. If so, the worker must not be pinned to a core.
  bool has_other_threads = false;
  std::string probe_blind_spot;  // why the probe would miss operators; empty when it would not
};

struct Running {
  std::vector<const ModelFormat*> formats;
  WorkerKind worker = WorkerKind::native;
  LibraryLocation library;

  SettingEffects (*effects_of)(std::span<const Setting> settings) = nullptr;
  std::vector<std::string_view> free_text_settings;  // a comma in the value of one of these does not start a sweep
  std::vector<std::string_view> file_settings;       // the value of one of these names a file, which --on sends
  std::string_view full_precision_setting;  // KEY=VALUE that keeps it from choosing a lower precision by itself

  // Reads what the runtime's own profiler wrote, for use when the probe cannot attach. Null when it has none.
  Result<Trace> (*read_runtime_profile)(const Finished& finished) = nullptr;

  // Set it if the probe makes the model load more slowly. Loading and the first run are then timed in a worker
  // without the probe.
  bool probe_slows_loading = false;
  // With `probe_slows_loading`: whether a run of this model might never end. Such a model first runs once in a worker
  // that has the probe, because only that worker can say where a run is.
  bool (*may_run_forever)(const SourceModel& model) = nullptr;
};

}  // namespace opscope
