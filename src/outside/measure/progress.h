// The callbacks through which a long job reports its progress.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace opscope {

class Progress {
 public:
  using Announce = std::function<void(std::string_view sentence)>;

  template <std::invocable<std::string_view, std::optional<double>> Show>
  Progress(Show show, Announce announce = {}) : show_(std::move(show)), announce_(std::move(announce)) {}

  // `done` goes from 0 to 1 during a stage. It is empty for a stage whose length is not known. An empty
  // stage clears the progress that is shown.
  void operator()(std::string_view stage, std::optional<double> done) const { show_(stage, done); }

  // Tells the user at once how long the job will take. Unlike a stage, the sentence stays on the screen.
  void announce(std::string_view sentence) const {
    if (announce_) announce_(sentence);
  }

  // For one part of the job, whose name then goes before each stage and sentence. It must not outlive this object.
  Progress of_part(const std::string& name) const {
    const auto named = [name](std::string_view text) { return text.empty() ? "" : name + ": " + std::string(text); };
    return {[this, named](std::string_view stage, std::optional<double> done) { show_(named(stage), done); },
            [this, named](std::string_view sentence) { announce(named(sentence)); }};
  }

 private:
  std::function<void(std::string_view, std::optional<double>)> show_;
  Announce announce_;
};

}  // namespace opscope
