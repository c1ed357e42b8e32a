// The target for the bytes that come from the other end of `--on`.
#pragma once

#include "fuzz/support.h"
#include "outside/targets/remote/bundle.h"
#include "outside/targets/remote/link.h"

namespace opscope::fuzz {

// The shell's line comes first, and then messages until the stream ends.
inline bool read_link(std::string_view bytes, Choices&) {
  const FileInMemory file(bytes);
  Link link(file.descriptor().get(), file.descriptor().get(), [] { return false; });
  if (!link.read_line()) return false;
  bool has_message = false;
  while (const auto message = link.receive()) {
    has_message = true;
    if (stays_inside(message->name))
      require(("/folder" / Path(message->name)).lexically_normal().native().starts_with("/folder"));
  }
  return has_message;
}

inline Seeds some_messages(Samples) {
  const FileInMemory file("");
  Link link(file.descriptor().get(), file.descriptor().get(), [] { return false; });
  require(link.write("Linux aarch64\n") && link.send({.kind = MessageKind::progress, .name = "running", .done = 0.5}) &&
          link.send({.kind = MessageKind::file_part, .name = "results/a.trace", .data = "part"}) &&
          link.send({.kind = MessageKind::answer,
                     .error = Error{ErrorId::no_room, "it is full", "free some room"},
                     .warnings = {Warning{"clock-skew", "a clock is skewed"}}}));
  return {read_text(file.path())};
}

}  // namespace opscope::fuzz
