#include "outside/cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/measure/interrupt.h"
#include "outside/report/json/diagnostics.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

// The Python package names a file in this variable, and reads errors and warnings from it instead of parsing text.
constexpr const char* diagnostics_variable = "OPSCOPE_PRIVATE_DIAGNOSTICS";

constexpr int64_t least_time_between_lines_ns = 10 * second_ns;

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != 0;
}

bool takes_colour(int fd) { return is_terminal(fd) && !is_set("NO_COLOR"); }

void to_standard_error(std::string_view text) { static_cast<void>(write_all(STDERR_FILENO, text)); }

void log_for_python(std::string_view line) {
  const char* path = std::getenv(diagnostics_variable);
  if (path == nullptr) return;
  const Descriptor file(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  static_cast<void>(write_all(file.get(), line));
}

std::string tagged(std::string_view tag, Style style, std::string_view message) {
  return fmt::format("{} {}\n", styled(tag, style, takes_colour(STDERR_FILENO)), printable(message));
}

// A reader that has gone away must not end the job.
void print_progress_line(std::string_view text) {
  const auto earlier_handler = std::signal(SIGPIPE, SIG_IGN);
  to_standard_error(tagged("progress:", Style::dim, text));
  std::signal(SIGPIPE, earlier_handler);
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

ProgressBar::ProgressBar() : start_ns_(now_ns()), next_line_ns_(start_ns_ + least_time_between_lines_ns) {}

void ProgressBar::draw(std::string line) {
  if (line != drawn_) to_standard_error("\r\x1b[K" + line);
  drawn_ = std::move(line);
}

// The lines grow further apart, so that an hour's job prints about thirty.
void ProgressBar::print_if_due(std::string_view stage, std::optional<double> done) {
  const int64_t now = now_ns();
  if (now < next_line_ns_ || stage.empty()) return;
  next_line_ns_ = now + std::max(least_time_between_lines_ns, (now - start_ns_) / 5);
  print_progress_line(fmt::format("after {} s, {}{}", (now - start_ns_) / second_ns, stage,
                                  done ? fmt::format(" ({:.0f}%)", *done * 100) : ""));
}

Progress ProgressBar::callback() {
  // The Python package reads standard error only at the end, to explain a failure that has no error of its own.
  if (is_set("OPSCOPE_NO_PROGRESS") || is_set(diagnostics_variable))
    return [](std::string_view, std::optional<double>) {};
  const auto show = [this, redraws = is_terminal(STDERR_FILENO)](std::string_view stage, std::optional<double> done) {
    if (!redraws) return print_if_due(stage, done);
    if (stage.empty()) return draw("");
    draw(done ? fmt::format("{} ▕{:30}▏{:3.0f}%", stage, bar(*done, 30), *done * 100) : fmt::format("{}…", stage));
  };
  const auto announce = [this](std::string_view sentence) {
    std::string line = drawn_;
    draw("");
    print_progress_line(sentence);
    draw(std::move(line));
  };
  return {show, announce};
}

}  // namespace opscope
