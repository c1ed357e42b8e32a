// Invokes two fully connected layers and a softmax four times on two threads.
// With the argument "header" it also uses opscope's header, and prints the events and the log. With "serve" it then
// invokes them once more for each line of its input.

#include <array>
#include <cstdio>
#include <opscope/xnnpack.hpp>
#include <string_view>
#include <vector>

namespace {

constexpr size_t width = 512;

xnn_runtime_t make_runtime(const std::vector<float>& weights, uint32_t flags) {
  xnn_subgraph_t graph = nullptr;
  xnn_create_subgraph(2, 0, &graph);
  const auto tensor = [&](const float* data, uint32_t external, uint32_t role) {
    const std::array dims = {width, width};
    uint32_t id = 0;
    xnn_define_tensor_value(graph, xnn_datatype_fp32, dims.size(), dims.data(), data, external, role, &id);
    return id;
  };
  uint32_t last = tensor(nullptr, 0, XNN_VALUE_FLAG_EXTERNAL_INPUT);
  for (int layer = 0; layer < 2; ++layer) {
    const uint32_t input = std::exchange(last, tensor(nullptr, XNN_INVALID_VALUE_ID, 0));
    xnn_define_fully_connected(graph, -1e9, 1e9, input, tensor(weights.data(), XNN_INVALID_VALUE_ID, 0),
                               XNN_INVALID_VALUE_ID, last, 0);
  }
  xnn_define_softmax(graph, last, tensor(nullptr, 1, XNN_VALUE_FLAG_EXTERNAL_OUTPUT), 0);
  xnn_runtime_t runtime = nullptr;
  xnn_create_runtime_v2(graph, pthreadpool_create(2), flags, &runtime);
  return runtime;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const bool with_header = mode == "header";
  xnn_initialize(nullptr);
  const std::vector<float> weights(width * width, 0.001F);
  std::vector<float> input(width * width + XNN_EXTRA_BYTES, 1);
  std::vector<float> output(input.size());
  xnn_runtime_t runtime = make_runtime(weights, with_header ? XNN_FLAG_BASIC_PROFILING : 0);
  const std::array<xnn_external_value, 2> externals = {{{0, input.data()}, {1, output.data()}}};
  xnn_setup_runtime(runtime, externals.size(), externals.data());

  opscope::XnnpackProfiler profiler;
  const auto print = [](const opscope::Event& event) {
    std::printf("event|%s|%" PRId64 "|%" PRId64 "\n", event.name, event.start_ns, event.end_ns);
  };
  if (with_header) {
    const int early_start = profiler.start();
    const int initialized = profiler.initialize(runtime);
    std::printf("order|%d|%d|%d\n", early_start, initialized, profiler.end());
  }
  for (int run = 0; run < 4; ++run) {
    if (with_header) profiler.start(print);
    xnn_invoke_runtime(runtime);
    if (with_header) profiler.end();
  }
  if (with_header) profiler.log();
  std::printf("result|%g\n", output[0] * width);
  while (mode == "serve" && std::fflush(stdout) == 0 && std::getchar() != EOF)
    std::printf("status|%d\n", xnn_invoke_runtime(runtime));
}
