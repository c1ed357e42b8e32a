// The whole terminal, for a command that redraws it. The destructor puts the terminal back as it was.
#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

namespace opscope {

class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  static size_t height();
  static void draw(std::string_view text);

  // Whether the user has pressed q since the last call.
  bool was_told_to_quit() const;

 private:
  std::optional<termios> settings_before_;
};

}  // namespace opscope
