#include "outside/targets/remote/connection.h"

#include <unistd.h>

#include "common/tracefile/clock.h"
#include "outside/measure/interrupt.h"
#include "outside/measure/launch.h"
#include "outside/targets/remote/store.h"
#include "outside/targets/remote/transport.h"

namespace opscope {
namespace {

// As in a local run, the first interrupt asks for a report, and the second one for a quicker report.
constexpr int interrupts_passed_on = 2;

Result<uint64_t> store_limit() {
  const std::string given = environment_variable(store_limit_variable);
  if (given.empty()) return default_store_limit;
  if (const auto bytes = parse_bytes(given)) return *bytes;
  return fail(ErrorId::usage, fmt::format("{} is \"{}\", which is not a size", store_limit_variable, given),
              "give one such as 500MB or 8G");
}

Result<Message> unless_failed(Message answer) {
  if (answer.error) return tl::unexpected(*answer.error);
  return answer;
}

}  // namespace

Result<> Connection::open() {
  if (client_) return {};
  return log_in().map_error([this](Error error) { return explain(std::move(error)); });
}

Result<> Connection::log_in() {
  const Transport transport = TRY(Transport::parse(target_));
  const uint64_t limit = TRY(store_limit());
  results_.emplace(TRY(ScratchFolder::create()));
  catch_interrupts();
  client_.emplace(TRY(Process::start_client({transport.shell_command()})));
  link_.emplace(client_->channel(), client_->channel(), [this] { return interrupt_count() > patience_; });
  // No progress is shown yet, because the client may be asking for a password.
  const auto system = await_shell(*link_);
  if (!system && system.error().id == ErrorId::link_lost && client_->ends_within(second_ns)) {
    const int status = client_->wait();
    return tl::unexpected(transport.explain_failure(status, client_->output()));
  }
  if (!system) return tl::unexpected(system.error());
  kit_ = TRY(start_kit(*link_, *system, limit, progress_));
  TRY(await_answer());
  return {};
}

Result<Message> Connection::await_answer() {
  link_->allow_silence(longest_silence_ns);
  return unless_failed(TRY(link_->receive()));
}

Result<Message> Connection::ask(const Message& request) {
  return link_->send(request).and_then([this] { return await_answer(); }).map_error([this](Error error) {
    return explain(std::move(error));
  });
}

Result<Path> Connection::send(const Bundle& bundle, std::string_view what) {
  if (!sent_.contains(bundle)) sent_.emplace(bundle, TRY(send_unless_kept(bundle, what)));
  return sent_.at(bundle);
}

Result<Path> Connection::send_unless_kept(const Bundle& bundle, std::string_view what) {
  const Digest digest = TRY(read_bundle(bundle));
  Path folder = kit_.store / bundles_folder / digest.hash;
  if (TRY(ask({.kind = MessageKind::find_bundle, .name = digest.hash, .bytes = digest.bytes})).is_found) return folder;
  double sent = 0;
  TRY(read_bundle_again(bundle, digest, [&](const std::string& name, std::string_view part) {
    progress_(fmt::format("sending {}", what), sent / std::max(static_cast<double>(digest.bytes), 1.0));
    sent += static_cast<double>(part.size());
    return link_->send({.kind = MessageKind::file_part, .name = name, .data = std::string(part)})
        .map_error([this](Error error) { return explain(std::move(error)); });
  }));
  TRY(ask({.kind = MessageKind::keep_bundle, .name = digest.hash}));
  return folder;
}

Result<std::string> Connection::find_runtime(std::string_view runtime, const std::string& library) {
  return TRY(ask({.kind = MessageKind::find_runtime, .name = std::string(runtime), .data = library})).data;
}

Result<std::string> Connection::run_encoded(std::string_view job, std::string plan, OnInterrupt on_interrupt) {
  auto answer =
      link_->send({.kind = MessageKind::job, .name = std::string(job), .data = std::move(plan)}).and_then([&] {
        patience_ = on_interrupt == OnInterrupt::give_up ? 0 : interrupts_passed_on;
        return follow_job();
      });
  if (!answer) return tl::unexpected(explain(answer.error()));
  warnings_ = std::move(answer->warnings);
  return std::move(answer->data);
}

Result<Message> Connection::follow_job() {
  link_->allow_silence(longest_silence_ns);
  int interrupts_sent = 0;
  // Once the target has answered it takes no more messages, so only reading tells whether the link was lost.
  const auto tell = [this](MessageKind kind) { static_cast<void>(link_->send({.kind = kind})); };
  for (int64_t last_beat_ns = now_ns();;) {
    for (; interrupts_sent < interrupt_count(); ++interrupts_sent) tell(MessageKind::interrupt);
    if (now_ns() - last_beat_ns > heartbeat_ns) {
      tell(MessageKind::heartbeat);
      last_beat_ns = now_ns();
    }
    auto message = TRY(link_->receive_within(interrupt_poll_ms));
    if (message && message->kind == MessageKind::answer) return unless_failed(std::move(*message));
    if (message) TRY(take(*message));
  }
}

Result<> Connection::take(const Message& message) {
  switch (message.kind) {
    case MessageKind::progress: progress_(message.name, message.done); return {};
    case MessageKind::announcement: progress_.announce(message.data); return {};
    case MessageKind::output: return write_all(STDOUT_FILENO, message.data);
    case MessageKind::errors: return write_all(STDERR_FILENO, message.data);
    case MessageKind::file_part:
      progress_("bringing back the results", std::nullopt);
      // This failure is not the target's, so it must not get the advice for a full target.
      return append_part(results_->path(), message.name, message.data, Writing::buffered)
          .map_error([](const Error& error) {
            return Error{ErrorId::file, "on this machine, " + error.message, "set TMPDIR to a folder that has room"};
          });
    default: return {};
  }
}

std::string Connection::as_given(std::string text) const {
  for (const auto& [on_target, given] : paths_) {
    for (size_t at = 0; (at = text.find(on_target, at)) != std::string::npos; at += given.size())
      text.replace(at, on_target.size(), given);
  }
  return text;
}

Error Connection::explain(Error error) {
  // The signal may have ended the client too.
  if (error.id == ErrorId::link_lost && interrupt_count() > 0) return {ErrorId::interrupted, "interrupted"};
  if (error.id == ErrorId::no_room) error.hint = full_store_hint();
  if (error.id == ErrorId::link_lost) {
    static_cast<void>(client_->ends_within(second_ns));  // It may still be printing the cause.
    const std::string cause = client_->last_output_line();
    if (!cause.empty()) error.message += ": " + cause.substr(0, cause.find('\r'));
    error.hint = "check the target's cable or network, its power and its free memory, and try again";
  }
  if (error.id != ErrorId::interrupted)
    error.message = fmt::format("{}: {}", target_, as_given(std::move(error.message)));
  error.hint = as_given(std::move(error.hint));
  return error;
}

}  // namespace opscope
