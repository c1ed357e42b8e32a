#include "inside/runtimes/onednn/probe.h"

#include "common/base/text.h"
#include "inside/probe/remembered_ids.h"

namespace opscope::onednn {
namespace {

// The open spans of this thread. Primitives nest only when one calls the program's own code, so a few levels are
// enough.
struct Running {
  std::array<recorder::OpenSpan, 4> spans;
  size_t depth;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Running running{};

void begin_task(const itt::String* kind) {
  if (running.depth++ >= running.spans.size()) return;
  recorder::OpenSpan& span = running.spans[running.depth - 1] = {};
  if (!recorder::enabled() || kind == nullptr) return;
  static constinit std::atomic_flag reported;
  if (!reported.test() && !reported.test_and_set()) report_probe(probe.runtime);
  span = recorder::OpenSpan(recorder::named_site(Level::kernel, kind->text, kind->text, Role::work, dialects::onednn));
}

void end_task() {
  if (running.depth == 0) return;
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
void describe_task(const char* line) {
  if (running.depth - 1 >= running.spans.size() || !recorder::enabled()) return;
  const auto key = recorder::Fingerprint().add(probe.runtime).add(line);
  const auto look_up = [&] { return SpanIds{recorder::intern(key, [&] { return describe(line); })}; };
  running.spans[running.depth - 1].set_site(remembered_ids(key, look_up).site);
}

}  // namespace

constexpr itt::Subscriber primitives{"dnnl::primitive::execute", begin_task, end_task, describe_task};

Result<> attach(const Library& /*library*/) {
  if (const std::string reason = itt::why_unseen("primitives"); !reason.empty())
    return fail(ErrorId::unsupported, reason);
  return {};
}

std::span<const Probe> probes() { return {&probe, 1}; }

}  // namespace opscope::onednn
