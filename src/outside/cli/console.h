// Prints results to standard output, and errors, warnings and progress to standard error.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/warning.h"
#include "outside/measure/progress.h"
#include "outside/report/text/base/output.h"

namespace opscope {

inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_gate = 3;

inline constexpr int standard_output = 1;

bool is_terminal(int fd);  // One that cannot move its cursor does not count.

// The settings for printing to `fd`. A terminal gets its own width and, for text, colour.
Output output_for(Format format, int fd = standard_output);

// The next three functions return the exit status.
int print_result(std::string_view text, int fd = standard_output);
int print_error(const Error& error, int status = exit_failed);

int status_after_interrupts(int status);  // 128 + N if signal N was caught, and otherwise `status`

void print_warning(const Warning& warning);
void print_note(std::string_view note);

// On a terminal, one line that is redrawn in place and cleared at the end. Elsewhere, a whole line now and then once
// the job has taken a while. OPSCOPE_NO_PROGRESS turns off both.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(""); }

  Progress callback();

 private:
  void draw(std::string line);
  void print_if_due(std::string_view stage, std::optional<double> done);

  std::string drawn_;
  int64_t start_ns_;
  int64_t next_line_ns_;
};

}  // namespace opscope
