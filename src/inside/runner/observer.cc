#include "inside/runner/observer.h"

#include <dlfcn.h>

#include "common/base/files.h"
#include "common/base/wire.h"
#include "inside/runner/elements.h"

namespace opscope {
namespace {

// Values are converted this many at a time, so that the worker never holds a second copy of a tensor.
constexpr int64_t values_in_a_piece = 1 << 16;

void give_to_probes(TensorObserver* observer) {
  static auto* const set = reinterpret_cast<void (*)(TensorObserver*)>(dlsym(RTLD_DEFAULT, "__opscope_set_observer"));
  if (set != nullptr) set(observer);
}

bool is_numeric(ElementType type) {
  constexpr uint64_t any_element = 0;
  return !load_values({type, {1}}, {}, &any_element, 1).empty();
}

// Calls `visit(piece, data)` for each piece of the tensor, in order.
Result<> for_each_piece(const Tensor& tensor, void* data, auto visit) {
  const int64_t count = product(tensor.dims).value_or(0);
  for (int64_t first = 0; first < count; first += values_in_a_piece) {
    TRY(visit(Tensor{tensor.type, {std::min(values_in_a_piece, count - first)}},
              static_cast<char*>(data) + first * bits_of(tensor.type) / 8));
  }
  return {};
}

Result<> send_values(const ObservedTensor& shown, void* data) {
  return for_each_piece(shown.tensor, data, [&](const Tensor& piece, const char* at) {
    if (piece.type == ElementType::fp32) return send_all(worker_channel_fd, {at, piece.dims[0] * sizeof(float)});
    const std::vector<double> exact = load_values(piece, shown.quantization, at, SIZE_MAX);
    const std::vector<float> values(exact.begin(), exact.end());
    return send_all(worker_channel_fd, bytes_of(std::span(values)));
  });
}

Result<> receive_values(const ObservedTensor& shown, void* data) {
  return for_each_piece(shown.tensor, data, [&](const Tensor& piece, char* at) -> Result<> {
    const size_t size = piece.dims[0] * sizeof(float);
    if (piece.type == ElementType::fp32) return receive_exactly(worker_channel_fd, at, size);
    std::vector<float> values(piece.dims[0]);
    TRY(receive_exactly(worker_channel_fd, reinterpret_cast<char*>(values.data()), size));
    return store_values(std::vector<double>(values.begin(), values.end()), piece, shown.quantization, at);
  });
}

Result<> exchange_values(const ObservedTensor& shown, void* data) {
  TRY(send_message(worker_channel_fd, wire::encode(Reply{.shown = shown})));
  TRY(send_values(shown, data));
  char is_replaced = 0;
  TRY(receive_exactly(worker_channel_fd, &is_replaced, 1));
  return is_replaced != 0 ? receive_values(shown, data) : Result<>();
}

}  // namespace

RunObserver::RunObserver(const ObserveRequest& request)
    : wanted_(request.wanted.begin(), request.wanted.end()), lists_tensors_(request.lists_tensors) {
  if (lists_tensors_ || !wanted_.empty()) give_to_probes(this);
}

RunObserver::~RunObserver() { give_to_probes(nullptr); }

std::optional<ObservedTensor> RunObserver::begin_describing(const OutputFacts& output) {
  ++computed_;
  if (!lists_tensors_ && !wanted_.contains(output.id)) return std::nullopt;
  return ObservedTensor{output.id, std::string(output.name), {}, output.quantization, output.is_writable, computed_};
}

void RunObserver::offer(ObservedTensor tensor, const DenseTensor& memory) {
  tensor.tensor = {memory.type, {memory.dims.begin(), memory.dims.end()}};
  if (memory.data == nullptr || !is_numeric(memory.type) || product(memory.dims).value_or(0) == 0) return;
  if (exchanged_ && wanted_.erase(tensor.id) != 0) exchanged_ = exchange_values(tensor, memory.data);
  if (lists_tensors_) listed_.listed.push_back(std::move(tensor));
}

void RunObserver::show(const OutputFacts& output, const DenseTensor& memory) {
  if (auto tensor = begin_describing(output)) offer(std::move(*tensor), memory);
}

void RunObserver::announce(const OutputFacts& output) {
  if (auto tensor = begin_describing(output)) announced_.insert_or_assign(std::string(output.name), std::move(*tensor));
}

void RunObserver::show_if_announced(std::string_view name, const DenseTensor& memory) {
  if (const auto found = announced_.find(name); found != announced_.end())
    offer(std::move(announced_.extract(found).mapped()), memory);
}

void RunObserver::enter_call(const TensorId& call, std::span<const void* const> inputs) {
  if (!lists_tensors_) return;
  ObservedCall entered{call, open_calls_.empty() ? std::nullopt : std::optional(open_calls_.back())};
  for (const void* input : inputs) {
    if (const auto found = producers_.find(input); found != producers_.end())
      entered.producers.push_back(found->second);
  }
  open_calls_.push_back(static_cast<uint32_t>(listed_.calls.size()));
  listed_.calls.push_back(std::move(entered));
}

void RunObserver::leave_call(std::span<const void* const> outputs) {
  if (open_calls_.empty()) return;
  // A call inside this one has a higher number, and stays the producer of what it returned.
  for (const void* output : outputs) producers_[output] = std::max(producers_[output], open_calls_.back());
  open_calls_.pop_back();
}

Result<Reply> RunObserver::finish() {
  TRY(exchanged_);
  return std::move(listed_);
}

}  // namespace opscope
