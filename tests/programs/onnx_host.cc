// Loads one ONNX file by its path and another from memory, and runs them in turn, five times each.
// Their inputs must be float, of fixed shapes. Given a third argument, it writes ONNX Runtime's own profiles. If that
// is "serve", it runs them five times for each line of its input instead.

#include <onnxruntime_cxx_api.h>

#include <fstream>
#include <iostream>
#include <sstream>

namespace {

float run(Ort::Session& session, bool with_binding) {
  Ort::AllocatorWithDefaultOptions allocator;
  const auto shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  auto input = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
  std::fill_n(input.GetTensorMutableData<float>(), input.GetTensorTypeAndShapeInfo().GetElementCount(), 1);
  const std::string input_name = session.GetInputNames()[0];
  const std::string output_name = session.GetOutputNames()[0];
  if (!with_binding) {
    const char* in = input_name.c_str();
    const char* out = output_name.c_str();
    return *session.Run({}, &in, &input, 1, &out, 1)[0].GetTensorData<float>();
  }
  Ort::IoBinding binding(session);
  binding.BindInput(input_name.c_str(), input);
  binding.BindOutput(output_name.c_str(), allocator.GetInfo());
  session.Run({}, binding);
  return *binding.GetOutputValues()[0].GetTensorData<float>();
}

}  // namespace

int main(int argc, char** argv) try {
  const Ort::Env environment;
  std::ostringstream file;
  file << std::ifstream(argv[2]).rdbuf();
  const std::string bytes = file.str();
  Ort::SessionOptions options;
  const bool serves = argc > 3 && std::string_view(argv[3]) == "serve";
  if (argc > 3 && !serves) options.EnableProfiling("first");
  Ort::Session first(environment, argv[1], options);
  if (argc > 3 && !serves) options.EnableProfiling("second");
  Ort::Session second(environment, bytes.data(), bytes.size(), options);
  std::string line;
  do {
    for (int i = 0; i < 5; ++i) std::cout << run(first, false) << ' ' << run(second, true) << '\n';
  } while (serves && std::getline(std::cin, line));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
