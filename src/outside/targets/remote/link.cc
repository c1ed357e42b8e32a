#include "outside/targets/remote/link.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/base/wire.h"
#include "common/tracefile/clock.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

constexpr size_t longest_message = 64 << 20;

tl::unexpected<Error> link_closed() { return fail(ErrorId::link_lost, "the connection ended before the job did"); }

tl::unexpected<Error> link_silent(int64_t silence_ns) {
  return fail(ErrorId::link_lost, fmt::format("the connection has been silent for {} s", silence_ns / second_ns));
}

tl::unexpected<Error> link_garbled() { return fail(ErrorId::link_lost, "the connection carried damaged data"); }

bool is_ready(int fd, short events, int milliseconds) {
  pollfd waited{.fd = fd, .events = events};
  return poll(&waited, 1, milliseconds) > 0;
}

}  // namespace

// SIGPIPE gets a handler that does nothing, because child processes would inherit an ignored signal.
Link::Link(int in, int out, std::function<bool()> is_given_up)
    : in_(in),
      out_(out),
      is_given_up_(std::move(is_given_up)),
      earlier_pipe_handler_(std::signal(SIGPIPE, [](int) {})) {
  fcntl(out, F_SETFL, fcntl(out, F_GETFL) | O_NONBLOCK);
}

Link::~Link() { std::signal(SIGPIPE, earlier_pipe_handler_); }

void Link::allow_silence(int64_t silence_ns) {
  allowed_silence_ns_ = silence_ns;
  last_heard_ns_ = now_ns();
}

Result<> Link::write(std::string_view bytes) {
  const std::scoped_lock lock(writing_);
  for (int64_t last_taken_ns = now_ns(); !bytes.empty();) {
    if (is_given_up_()) return fail(ErrorId::interrupted, "interrupted");
    if (!is_ready(out_, POLLOUT, interrupt_poll_ms)) {
      if (now_ns() - last_taken_ns > longest_silence_ns) return link_silent(longest_silence_ns);
      continue;
    }
    const ssize_t written = ::write(out_, bytes.data(), bytes.size());
    if (written < 0 && errno != EAGAIN) return link_closed();
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
    last_taken_ns = now_ns();
  }
  return {};
}

// Each message is its 32-bit size, and then that many bytes.
Result<> Link::send(const Message& message) {
  std::string bytes = wire::encode(message);
  const auto size = static_cast<uint32_t>(bytes.size());
  return write(bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size));
}

Result<> Link::read_more(int milliseconds) {
  if (is_given_up_()) return fail(ErrorId::interrupted, "interrupted");
  if (!is_ready(in_, POLLIN, milliseconds))
    return now_ns() - last_heard_ns_ > allowed_silence_ns_ ? link_silent(allowed_silence_ns_) : Result<>();
  std::array<char, 1 << 16> part;
  const ssize_t got = read(in_, part.data(), part.size());
  if (got == 0 || (got < 0 && errno != EAGAIN)) return link_closed();
  unread_.append(part.data(), std::max<ssize_t>(got, 0));
  last_heard_ns_ = now_ns();
  return unread_.size() > 2 * longest_message ? link_garbled() : Result<>();
}

Result<std::string> Link::read_line() {
  while (unread_.find('\n') == std::string::npos) TRY(read_more(interrupt_poll_ms));
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

Result<std::optional<Message>> Link::take_message() {
  uint32_t size = 0;
  if (unread_.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, unread_.data(), sizeof size);
  if (size > longest_message) return link_garbled();
  if (unread_.size() < sizeof size + size) return std::nullopt;
  auto message = wire::decode<Message>(std::string_view(unread_).substr(sizeof size, size));
  if (!message) return link_garbled();
  unread_.erase(0, sizeof size + size);
  return std::move(*message);
}

Result<std::optional<Message>> Link::receive_within(int milliseconds) {
  if (auto message = TRY(take_message())) return message;
  TRY(read_more(milliseconds));
  return take_message();
}

Result<Message> Link::receive() {
  while (true) {
    if (auto message = TRY(receive_within(interrupt_poll_ms))) return std::move(*message);
  }
}

}  // namespace opscope
