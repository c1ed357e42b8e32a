#include "outside/observe/lockstep.h"

#include "outside/accuracy/accuracy.h"
#include "outside/measure/interrupt.h"
#include "outside/observe/held_tensors.h"

namespace opscope {
namespace {

class Lockstep {
 public:
  Lockstep(std::array<Worker, 2>& workers, const LockstepRun& run) : workers_(workers), run_(run) {
    for (size_t pair = 0; pair < run.pairs.size(); ++pair) {
      for (const size_t side : {0, 1}) sides_[side].open_pairs[id_of(pair, side)].push_back(pair);
    }
  }

  Result<SideOutputs> run() && {
    while (!sides_[0].has_ended || !sides_[1].has_ended) {
      if (interrupt_count() > 0) return fail(ErrorId::interrupted, "interrupted");
      const size_t side = next_side();
      TRY(about(side_letters[side], advance(side)));
    }
    return std::move(outputs_);
  }

 private:
  struct Side {
    std::map<TensorId, std::vector<size_t>> open_pairs;  // for each wanted tensor, its pairs that are not yet compared
    HeldTensors held;
    bool has_begun = false;
    bool has_ended = false;
    TensorId current;          // the tensor at which its run is waiting
    bool is_replaced = false;  // whether `held` has new values for that tensor
  };

  const TensorId& id_of(size_t pair, size_t side) const { return run_.pairs[pair].tensors[side].id; }

  bool receives(size_t pair, size_t side) const {
    const TensorPair& tensors = run_.pairs[pair];
    // Other integers, such as indices, could send an operator outside its tensor.
    return run_.receiver_of && run_.receiver_of(tensors) == side && tensors.tensors[side].is_writable &&
           tensors.tensors[side].is_real();
  }

  bool awaits_values(size_t side) const {
    const Side& own = sides_[side];
    return own.has_begun &&
           std::ranges::any_of(own.open_pairs.at(own.current), [&](size_t pair) { return receives(pair, side); });
  }

  size_t next_side() const {
    if (sides_[0].has_ended || sides_[1].has_ended) return sides_[0].has_ended ? 1 : 0;
    if (awaits_values(1 - run_.reference)) return run_.reference;
    if (awaits_values(run_.reference)) return 1 - run_.reference;
    const auto is_done_with_current = [](const Side& side) {
      return !side.has_begun || side.open_pairs.at(side.current).empty();
    };
    if (is_done_with_current(sides_[0]) || is_done_with_current(sides_[1]))
      return is_done_with_current(sides_[0]) ? 0 : 1;
    return sides_[0].held.bytes() <= sides_[1].held.bytes() ? 0 : 1;
  }

  Result<Reply> let_run(size_t side) {
    Side& own = sides_[side];
    if (!std::exchange(own.has_begun, true)) {
      ObserveRequest request{.example = run_.example, .with_outputs = run_.with_outputs};
      for (const auto& [id, pairs] : own.open_pairs) request.wanted.push_back(id);
      return workers_[side].observe(std::move(request));
    }
    std::span<const float> replacement;
    if (std::exchange(own.is_replaced, false)) replacement = TRY(own.held.get(own.current))->values;
    Result<Reply> reply = workers_[side].go_on(replacement);
    if (own.open_pairs.at(own.current).empty() || sides_[1 - side].has_ended) {
      if (own.held.has(own.current)) own.held.erase(own.current);
    }
    return reply;
  }

  Result<> advance(size_t side) {
    Side& own = sides_[side];
    Reply reply = TRY(let_run(side));
    if (!reply.shown) {
      own.has_ended = true;
      outputs_[side] = std::move(reply.finished.output_values);
      return {};
    }
    own.current = reply.shown->id;
    ShownTensor* shown = TRY(own.held.add(std::move(*reply.shown)));
    TRY(workers_[side].read_shown(shown->values));
    for (const size_t pair : std::vector(own.open_pairs.at(own.current))) {
      if (sides_[1 - side].held.has(id_of(pair, 1 - side))) TRY(compare_pair(pair));
    }
    return {};
  }

  bool is_waiting_at(size_t pair, size_t side) const {
    return !sides_[side].has_ended && sides_[side].current == id_of(pair, side);
  }

  Result<> compare_pair(size_t pair) {
    ShownTensor& a = *TRY(sides_[0].held.get(id_of(pair, 0)));
    ShownTensor& b = *TRY(sides_[1].held.get(id_of(pair, 1)));
    if (const std::optional<Arrangement> arrangement = find_arrangement(a, b)) {
      if (run_.on_compared) {
        ErrorSums sums;
        sums.add(a, b, *arrangement);
        run_.on_compared(pair, sums);
      }
      for (const size_t side : {0, 1}) sides_[side].is_replaced |= receives(pair, side) && is_waiting_at(pair, side);
      if (receives(pair, 0))
        arrangement->for_each([&](int64_t in_a, int64_t in_b) { a.values[in_a] = b.values[in_b]; });
      if (receives(pair, 1))
        arrangement->for_each([&](int64_t in_a, int64_t in_b) { b.values[in_b] = a.values[in_a]; });
    }
    for (const size_t side : {0, 1}) {
      Side& own = sides_[side];
      std::vector<size_t>& open = own.open_pairs.at(id_of(pair, side));
      std::erase(open, pair);
      if (open.empty() && !(own.is_replaced && is_waiting_at(pair, side))) own.held.erase(id_of(pair, side));
    }
    return {};
  }

  std::array<Worker, 2>& workers_;
  const LockstepRun& run_;
  std::array<Side, 2> sides_;
  SideOutputs outputs_;
};

}  // namespace

Result<SideOutputs> run_in_lockstep(std::array<Worker, 2>& workers, const LockstepRun& run) {
  return Lockstep(workers, run).run();
}

}  // namespace opscope
