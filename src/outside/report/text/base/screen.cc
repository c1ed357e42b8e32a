#include "outside/report/text/base/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

namespace opscope {

Screen::Screen() {
  // The alternate screen, with lines that are too long cut and not wrapped.
  std::ignore = write_all(STDOUT_FILENO, "\x1b[?1049h\x1b[?7l");
  termios settings{};
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &settings) != 0) return;
  settings_before_ = settings;
  // A key is read at once and is not shown, and reading never waits.
  settings.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  settings.c_cc[VMIN] = settings.c_cc[VTIME] = 0;
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

Screen::~Screen() {
  if (settings_before_) tcsetattr(STDIN_FILENO, TCSANOW, &*settings_before_);
  std::ignore = write_all(STDOUT_FILENO, "\x1b[?7h\x1b[?1049l");
}

size_t Screen::height() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

// Each line erases what is left of the one before it. Clearing the screen first would flicker.
void Screen::draw(std::string_view text) {
  std::string frame = "\x1b[H";
  for (const char c : text) frame += c == '\n' ? std::string("\x1b[K\n") : std::string(1, c);
  std::ignore = write_all(STDOUT_FILENO, frame + "\x1b[J");
}

bool Screen::was_told_to_quit() const {
  std::array<char, 64> keys{};
  if (!settings_before_ || read(STDIN_FILENO, keys.data(), keys.size()) <= 0) return false;
  return contains(lowercase({keys.data(), keys.size()}), "q");
}

}  // namespace opscope
