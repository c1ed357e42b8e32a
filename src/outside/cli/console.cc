#include "outside/cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/files.h"
#include "common/base/text.h"
#include "outside/measure/interrupt.h"
#include "outside/report/json/diagnostics.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

bool takes_colour(int fd) {
  const char* refused = std::getenv("NO_COLOR");
  return is_terminal(fd) && (refused == nullptr || *refused == 0);
}

void to_standard_error(std::string_view text) { static_cast<void>(write_all(STDERR_FILENO, text)); }

// The Python package names a file in this variable, and reads errors and warnings from it instead of parsing text.
void log_for_python(std::string_view line) {
  const char* path = std::getenv("OPSCOPE_PRIVATE_DIAGNOSTICS");
  if (path == nullptr) return;
  const Descriptor file(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  static_cast<void>(write_all(file.get(), line));
}

std::string tagged(std::string_view tag, Style style, std::string_view message) {
  return fmt::format("{} {}\n", styled(tag, style, takes_colour(STDERR_FILENO)), printable(message));
}

}  // namespace

bool is_terminal(int fd) {
  const char* type = std::getenv("TERM");
  return isatty(fd) != 0 && (type == nullptr || std::string_view(type) != "dumb");
}

Output output_for(Format format, int fd) {
  Output output{format, format == Format::text && takes_colour(fd)};
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0) output.width = std::max<size_t>(size.ws_col, output.width);
  return output;
}

int print_result(std::string_view text, int fd) {
  const auto written = about("standard output", write_all(fd, text));
  return written ? 0 : print_error(written.error());
}

int print_error(const Error& error, int status) {
  log_for_python(diagnostic_line(error));
  to_standard_error(tagged("error:", Style::red, error.message) +
                    (error.hint.empty() ? "" : fmt::format("  {}\n", printable(error.hint))));
  return status;
}

int status_after_interrupts(int status) { return interrupt_count() > 0 ? 128 + last_interrupt_signal() : status; }

void print_warning(const Warning& warning) {
  log_for_python(diagnostic_line(warning));
  to_standard_error(tagged("warning:", Style::yellow, warning.message));
}

void print_note(std::string_view note) {
  to_standard_error('\n' + styled(printable(note), Style::dim, takes_colour(STDERR_FILENO)) + '\n');
}

ProgressBar::~ProgressBar() {
  if (drawn_) to_standard_error("\r\x1b[K");
}

Progress ProgressBar::callback() {
  return [this, shown = is_terminal(STDERR_FILENO), last = std::string()](std::string_view stage,
                                                                          std::optional<double> done) mutable {
    if (!shown) return;
    std::string line =
        done ? fmt::format("{} ▕{:30}▏{:3.0f}%", stage, bar(*done, 30), *done * 100) : fmt::format("{}…", stage);
    if (stage.empty()) line.clear();
    if (line != last) to_standard_error("\r\x1b[K" + line);
    last = std::move(line);
    drawn_ = true;
  };
}

}  // namespace opscope
