// A model and how to run it, as the user gave them.
#pragma once

#include <string>
#include <vector>

#include "common/base/messages.h"

namespace opscope {

struct ModelOptions {
  std::string model;
  std::string runtime;  // If empty, the first runtime that takes the model's format is used.
  std::string runtime_library;
  int threads = 1;
  std::vector<Setting> settings;
  std::vector<Setting> shapes;
  std::vector<Setting> inputs;
  std::string examples;  // The path that --inputs gave.
  std::string cores;     // As --cores gave it: "big", "little" or a list such as "0-3". If empty, the big ones.
  std::string target;    // The machine that --on named. If empty, the model runs on this one.

  bool operator==(const ModelOptions&) const = default;
  void fields(auto& field) {
    field(1, model), field(2, runtime), field(3, runtime_library), field(4, threads), field(5, settings);
    field(6, shapes), field(7, inputs), field(8, examples), field(9, cores), field(10, target);
  }
};

}  // namespace opscope
