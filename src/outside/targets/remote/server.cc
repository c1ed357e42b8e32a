#include "outside/targets/remote/server.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/tracefile/clock.h"
#include "outside/measure/installation.h"
#include "outside/measure/interrupt.h"
#include "outside/targets/library_search.h"
#include "outside/targets/remote/bundle.h"
#include "outside/targets/remote/kit.h"
#include "outside/targets/remote/link.h"
#include "outside/targets/remote/shared_libraries.h"

namespace opscope {
namespace {

// The host may be reading a large model from a slow disk.
constexpr int64_t longest_silence_before_job_ns = 10 * longest_silence_ns;
// Each message wakes the target's ssh server, which should not compete with the model.
constexpr int64_t progress_period_ns = second_ns / 2;
// How long a job has to end its workers by itself, once the host has gone.
constexpr auto time_to_stop = std::chrono::seconds(2);

template <class T>
Message answer_of(const Result<T>& result) {
  return {.kind = MessageKind::answer, .error = result ? std::nullopt : std::optional(result.error())};
}

Message answer_with(const Result<std::string>& data) {
  Message answer = answer_of(data);
  answer.data = data.value_or("");
  return answer;
}

// Returns `given_library` as an absolute path.
Result<std::string> check_runtime(const std::string& name, const std::string& given_library, const Path& login_folder) {
  const auto runtimes = runnable_runtimes();
  const auto runtime = std::ranges::find(runtimes, name, &Runtime::name);
  if (runtime == runtimes.end()) return fail(ErrorId::unsupported, "its kit has no runtime named " + name);
  std::string path = given_library.empty() ? Path() : login_folder / given_library;
  const WorkerSpec worker = TRY(worker_for(**runtime, path));
  if (const auto library = read_elf(worker.load.library); library && !is_our_architecture(library->architecture)) {
    return fail(ErrorId::runtime_missing, worker.load.library + " is not for its processor's 64-bit instructions",
                "give a 64-bit library, or leave --runtime-lib out");
  }
  return path;
}

class Server {
 public:
  explicit Server(Store& store)
      : store_(store), link_(STDIN_FILENO, STDOUT_FILENO, [this] { return is_host_gone_.load(); }) {}

  Result<> serve(std::span<const ServedJob> jobs) {
    const Result<> begun = begin();
    const Result<Message> request = link_.send(answer_of(begun)).and_then([&] { return await_job(); });
    if (!request) {
      store_.end_job();
      return tl::unexpected(request.error());
    }
    const std::jthread watcher([this](const std::stop_token& stop) { watch_host(stop); });
    Result<std::string> result = run_job(*request, jobs);
    if (const Result<> sent = send_results(); result && !sent) result = tl::unexpected(sent.error());
    Message answer = answer_with(result);
    answer.warnings = store_.end_job();
    return link_.send(answer);
  }

 private:
  Result<> begin() {
    folder_ = TRY(store_.begin_job(installation_root().filename()));
    // Android has no /tmp.
    setenv("TMPDIR", folder_.c_str(), 1);
    std::error_code ignored;
    std::filesystem::create_directory(folder_ / results_folder, ignored);
    return chdir(folder_.c_str()) == 0 ? Result<>() : fail_errno(ErrorId::file, folder_.native());
  }

  // Answers the host's questions and takes its files, until it asks for the job.
  Result<Message> await_job() {
    const Path incoming = folder_ / "incoming";
    Result<> written;
    while (true) {
      link_.allow_silence(longest_silence_before_job_ns);
      Message request = TRY(link_.receive());
      if (request.kind == MessageKind::job) return request;
      // With syncing, a power cut leaves no bundle with holes, and the disk is not still busy during the measurement.
      if (request.kind == MessageKind::file_part && written)
        written = append_part(incoming, request.name, request.data, Writing::synced);
      if (request.kind == MessageKind::keep_bundle)
        TRY(link_.send(answer_of(written.and_then([&] { return store_.keep(incoming, request.name); }))));
      if (request.kind == MessageKind::find_runtime)
        TRY(link_.send(answer_with(check_runtime(request.name, request.data, login_folder_))));
      if (request.kind == MessageKind::find_bundle) {
        const bool is_found = store_.use(request.name);
        Message answer = answer_of(is_found ? Result<>() : store_.make_room(request.bytes));
        answer.is_found = is_found;
        TRY(link_.send(answer));
      }
    }
  }

  Result<std::string> run_job(const Message& request, std::span<const ServedJob> jobs) {
    const auto job = std::ranges::find(jobs, request.name, &ServedJob::name);
    if (job == jobs.end()) return fail(ErrorId::unsupported, "its kit cannot do the job " + request.name);
    // If one of these messages cannot be sent, the watcher notices too, and ends the job.
    const auto progress = [this, last = std::string(), last_ns = int64_t{0}](std::string_view stage,
                                                                             std::optional<double> done) mutable {
      if ((stage == last || done) && now_ns() - last_ns < progress_period_ns) return;
      last = stage;
      last_ns = now_ns();
      static_cast<void>(link_.send({.kind = MessageKind::progress, .name = last, .done = done}));
    };
    const auto print = [this](MessageKind stream, std::string_view text) {
      static_cast<void>(link_.send({.kind = stream, .data = std::string(text)}));
    };
    const auto announce = [&](std::string_view sentence) { print(MessageKind::announcement, sentence); };
    return job->run(request.data, {Progress(progress, announce), print});
  }

  Result<> send_results() {
    Bundle results;
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator(folder_ / results_folder, ignored))
      results[file.path().filename()] = file.path();
    TRY(read_bundle(results, [this](const std::string& name, std::string_view part) {
      return link_.send({.kind = MessageKind::file_part, .name = name, .data = std::string(part)});
    }));
    return {};
  }

  // Passes on the user's interrupts, and exchanges heartbeats, until the link ends.
  Result<> listen_to_host(const std::stop_token& stop) {
    link_.allow_silence(longest_silence_ns);
    while (!stop.stop_requested()) {
      const auto message = TRY(link_.receive_within(heartbeat_ns / millisecond_ns));
      if (message && message->kind == MessageKind::interrupt) raise(SIGINT);
      if (message && message->kind == MessageKind::heartbeat) TRY(link_.send(*message));
    }
    return {};
  }

  void watch_host(const std::stop_token& stop) {
    if (listen_to_host(stop)) return;
    is_host_gone_ = true;
    // Interrupts make the job kill its workers and whatever they have started.
    for (const auto deadline = std::chrono::steady_clock::now() + time_to_stop;
         std::chrono::steady_clock::now() < deadline;) {
      if (stop.stop_requested()) return;
      raise(SIGINT);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
    _exit(1);  // The kernel then kills the workers.
  }

  Store& store_;
  std::atomic<bool> is_host_gone_ = false;
  Link link_;
  Path login_folder_ = std::filesystem::current_path();
  Path folder_;
};

}  // namespace

Result<> serve_host(Store& store, std::span<const ServedJob> jobs) {
  catch_interrupts();
  return Server(store).serve(jobs);
}

}  // namespace opscope
