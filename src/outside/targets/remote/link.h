// One end of the stream of bytes between the host and a target. After the login, no wait on it lasts for ever.
#pragma once

#include <csignal>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "outside/targets/remote/message.h"

namespace opscope {

// Any thread may write, and one may read. Every failure has the id `link_lost` or `interrupted`.
class Link {
 public:
  // The descriptors stay the caller's. A wait fails as soon as `is_given_up` returns true.
  Link(int in, int out, std::function<bool()> is_given_up);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // From now on, reading fails once nothing has come for this long. Until the first call, it waits without a limit.
  void allow_silence(int64_t silence_ns);

  Result<> write(std::string_view bytes);
  Result<> send(const Message& message);

  Result<std::string> read_line();
  Result<Message> receive();
  // Gives nothing if no whole message came in the time, or if a signal ended the wait.
  Result<std::optional<Message>> receive_within(int milliseconds);

 private:
  Result<> read_more(int milliseconds);
  Result<std::optional<Message>> take_message();

  int in_;
  int out_;
  std::function<bool()> is_given_up_;
  sighandler_t earlier_pipe_handler_;
  std::mutex writing_;
  std::string unread_;
  int64_t allowed_silence_ns_ = INT64_MAX;
  int64_t last_heard_ns_ = 0;
};

}  // namespace opscope
