#include "common/base/messages.h"

#include <sys/socket.h>
#include <unistd.h>

namespace opscope {

Result<> receive_exactly(int socket, char* into, size_t size) {
  while (size > 0) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, into, size, 0));
    if (got <= 0) return fail(ErrorId::runtime_crashed, "the other process has gone");
    into += got;
    size -= static_cast<size_t>(got);
  }
  return {};
}

Result<> send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return fail(ErrorId::runtime_crashed, "the other process has gone");
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return {};
}

// A signal handler calls this, so it allocates nothing unless it fails.
Result<> send_message(int socket, std::string_view message) {
  const auto size = static_cast<uint32_t>(message.size());
  TRY(send_all(socket, {reinterpret_cast<const char*>(&size), sizeof size}));
  return send_all(socket, message);
}

Result<std::string> receive_message(int socket) {
  uint32_t size = 0;
  TRY(receive_exactly(socket, reinterpret_cast<char*>(&size), sizeof size));
  std::string message(size, '\0');
  TRY(receive_exactly(socket, message.data(), size));
  return message;
}

}  // namespace opscope
