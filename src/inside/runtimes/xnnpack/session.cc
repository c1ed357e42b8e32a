#include "inside/runtimes/xnnpack/session.h"

namespace opscope::xnnpack {

Result<Session> Session::start(BuiltinModel model, int threads) {
  TRY(check(xnn_initialize(nullptr), "start"));
  Session session;
  session.weights_ = TRY(make_weights(model));
  session.model_ = std::move(model);
  session.pool_.reset(pthreadpool_create(threads));
  if (!session.pool_) return fail(fmt::format("cannot start {} threads", threads), "ask for fewer");
  return session;
}

Result<> Session::create() {
  const Subgraph subgraph = TRY(define_subgraph(model_, weights_));
  xnn_runtime_t created = nullptr;
  TRY(check(xnn_create_runtime_v4(subgraph.get(), nullptr, nullptr, pool_.get(), 0, &created), "create a runtime"));
  runtime_.reset(created);
  return {};
}

Result<> Session::reshape() { return check(xnn_reshape_runtime(runtime_.get()), "reshape the runtime"); }

Result<> Session::set_up(const std::vector<Input>& inputs) {
  for (const int id : model_.graph.outputs) {
    const Value& output = model_.graph.values[id];
    Buffer buffer = TRY(Buffer::allocate(output.tensor));
    outputs_.push_back({output, std::move(buffer)});
  }
  std::vector<xnn_external_value> externals;
  for (const auto* list : {&inputs, &std::as_const(outputs_)}) {
    for (const Input& tensor : *list)
      externals.push_back({static_cast<uint32_t>(externals.size()), tensor.buffer.data()});
  }
  return check(xnn_setup_runtime_v2(runtime_.get(), externals.size(), externals.data()), "set up the runtime");
}

std::vector<InputSpec> Session::input_specs() const {
  std::vector<InputSpec> specs;
  specs.reserve(model_.graph.inputs.size());
  for (const int id : model_.graph.inputs)
    specs.push_back({model_.graph.values[id].name, model_.graph.values[id].tensor});
  return specs;
}

}  // namespace opscope::xnnpack
