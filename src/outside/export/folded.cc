#include "outside/export/folded.h"

#include <map>

#include "common/base/text.h"
#include "outside/trace/sample_places.h"

namespace opscope {
namespace {

// Each line repeats its whole stack, so the depth is limited. The time of deeper spans counts in their ancestor at this
// depth.
constexpr size_t deepest_stack = 256;

class Stacks {
 public:
  explicit Stacks(const Trace& trace) : trace_(trace), names_(display_names(trace)) {}

  void add_thread(const Lane& lane) {
    std::vector<std::pair<int64_t, size_t>> open;  // the end time and the frame of each enclosing span
    for (size_t i = 0; i < lane.size(); ++i) {
      while (!open.empty() && open.back().first <= lane.start_ns[i]) open.pop_back();
      if (open.size() == deepest_stack) continue;
      const size_t frame = frame_of(open.empty() ? 0 : open.back().second, names_[lane.site[i]]);
      const int64_t end = open.empty() ? lane.end_ns(i) : std::min(lane.end_ns(i), open.back().first);
      frames_[frame].ns += static_cast<double>(end - lane.start_ns[i]);
      if (!open.empty()) frames_[open.back().second].ns -= static_cast<double>(end - lane.start_ns[i]);
      open.emplace_back(end, frame);
    }
  }

  // The stack of device work is the device, then the operator that launched the work, then the work itself.
  void add_queue(const Lane& lane) {
    const size_t device = frame_of(0, trace_.devices[*lane.device].name);
    for (size_t i = 0; i < lane.size(); ++i) {
      if (!is_device_work(trace_.sites[lane.site[i]].level)) continue;
      const uint32_t launcher = lane.launches[i].operator_site;
      const size_t frame = frame_of(launcher != 0 ? frame_of(device, names_[launcher]) : device, names_[lane.site[i]]);
      frames_[frame].ns += static_cast<double>(lane.duration_ns[i]);
    }
  }

  void add_summary(const Summary& summary) {
    const uint32_t parent = trace_.sites[summary.site].parent;
    frames_[frame_of(parent != 0 ? frame_of(0, names_[parent]) : 0, names_[summary.site])].ns += summary.self_ns;
  }

  // Divides each frame's own time among the functions that were sampled in it. Python's frames stand for its native
  // code outside operators.
  void add_samples() {
    std::map<size_t, std::map<std::string_view, double>> weights;
    place_samples(trace_, [&](const PlacedSample& placed) {
      const OpenSpans& open = placed.own;
      if (open.all.empty() || placed.is_python != (!open.has_work() && !placed.thread.python.empty())) return;
      size_t frame = 0;
      for (const size_t span : open.all.first(std::min(open.all.size(), deepest_stack)))
        frame = frame_of(frame, names_[open.lane->site[span]]);
      weights[frame][placed.location.label()] += std::max(placed.sample.weight_ns, 1U);
    });
    for (const auto& [frame, functions] : weights) {
      double all = 0;
      for (const auto& [name, weight] : functions) all += weight;
      const double own_ns = std::exchange(frames_[frame].ns, 0);
      for (const auto& [name, weight] : functions) frames_[frame_of(frame, name)].ns += own_ns * weight / all;
    }
  }

  void write(ExportOutput& output) const {
    for (const Frame& frame : frames_) {
      if (frame.ns < 0.5) continue;
      std::vector<std::string> stack;
      for (const Frame* at = &frame; at != frames_.data(); at = &frames_[at->parent]) {
        std::ranges::replace(stack.emplace_back(printable(at->name)), ';', ':');
      }
      std::string& line = output.buffer();
      for (; !stack.empty(); stack.pop_back()) line.append(stack.back()).push_back(stack.size() > 1 ? ';' : ' ');
      line += fmt::format("{:.0f}\n", frame.ns);
    }
  }

 private:
  struct Frame {
    size_t parent;
    std::string_view name;
    double ns = 0;
  };

  size_t frame_of(size_t parent, std::string_view name) {
    const auto [known, added] = frame_indices_.try_emplace({parent, name}, frames_.size());
    if (added) frames_.push_back({parent, name});
    return known->second;
  }

  const Trace& trace_;
  std::vector<std::string_view> names_;
  std::vector<Frame> frames_{1};  // the first is the root
  std::map<std::pair<size_t, std::string_view>, size_t> frame_indices_;
};

}  // namespace

Result<> export_folded(const Trace& trace, ExportOutput& output) {
  Stacks stacks(trace);
  for (const Lane& lane : trace.lanes) lane.device ? stacks.add_queue(lane) : stacks.add_thread(lane);
  for (const Summary& summary : trace.summaries) stacks.add_summary(summary);
  if (trace.code) stacks.add_samples();
  stacks.write(output);
  return {};
}

}  // namespace opscope
