// The JSON of what --sample found.

#include "outside/report/json/objects.h"

namespace opscope {
namespace {

constexpr size_t most_listed_functions = 20;  // of a row

// An object with the share of each value of the enum that has any.
template <class Enum>
Json shares_json(const RowCode& code) {
  Json shares = Json::object();
  const auto names = stored_names(Enum());
  for (size_t i = 0; i < names.size(); ++i) {
    if (const double share = code.share_of(static_cast<Enum>(i)); share > 0) shares[std::string(names[i])] = share;
  }
  return shares;
}

Json outside_code_json(const OutsideCode& code) {
  const CodeLocation& location = code.location;
  return object({{"function", or_null(location.function)},
                 {"file", location.file_name()},
                 {"line", location.line > 0 ? Json(location.line) : Json()},
                 {"path", location.file},
                 {"language", code.is_python ? "python" : "native"},
                 {"time_ns", code.time_ns},
                 {"inside_runs_ns", code.inside_runs_ns},
                 {"waiting_ns", code.is_python ? Json(code.waiting_ns) : Json()},
                 {"lock_wait_ns", code.is_python ? Json(code.lock_wait_ns) : Json()}});
}

}  // namespace

Json code_json(const RowCode& code) {
  auto functions = code.ranked_functions();
  functions.resize(std::min(functions.size(), most_listed_functions));
  const auto function_json = [&](const auto& one) {
    return object(
        {{"name", or_null(one.first.function)}, {"library", one.first.library}, {"share", code.share_of(one.second)}});
  };
  return object({{"samples", code.samples},
                 {"instructions", shares_json<InstructionSet>(code)},
                 {"activities", shares_json<Activity>(code)},
                 {"functions", list(functions, function_json)}});
}

Json outside_json(const SamplingSums& sums) { return list(sums.outside, outside_code_json); }

Json sampling_json(const SamplingSums& sums) {
  return object({{"samples", sums.samples},
                 {"period_ns", sums.period_ns > 0 ? Json(sums.period_ns) : Json()},
                 {"sees_kernel", sums.sees_kernel},
                 {"widest_instructions", name_of(sums.widest)},
                 {"ambiguous_samples", sums.ambiguous_samples},
                 {"profiler_ns", sums.profiler_ns},
                 {"asleep", list(sums.asleep, outside_code_json)}});
}

}  // namespace opscope
