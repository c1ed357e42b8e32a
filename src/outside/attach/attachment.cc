#include "outside/attach/attachment.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "common/base/attaching.h"
#include "common/base/sysfs.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/tracefile/clock.h"
#include "outside/attach/refusals.h"
#include "outside/attach/safe_point.h"
#include "outside/attach/stub.h"
#include "outside/measure/interrupt.h"

namespace opscope {
namespace {

constexpr uint64_t page_bytes = 4096;

bool is_named(const LoadedImage& image, std::initializer_list<std::string_view> starts) {
  const std::string name = Path(image.path).filename();
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

// The unused end of the last page of some library's code. Libraries that are never unloaded are tried first.
uint64_t room_for_stub(std::vector<LoadedImage> images, uint64_t size) {
  std::ranges::stable_partition(images, [](const LoadedImage& image) {
    return is_named(image, {"libc.so", "ld-linux"}) ||
           std::ranges::count(image.segments, PT_INTERP, &Elf64_Phdr::p_type) != 0;
  });
  for (const LoadedImage& image : images) {
    for (const Elf64_Phdr& segment : image.segments) {
      const uint64_t end = tracefile::round_up(image.base + segment.p_vaddr + segment.p_memsz, 16);
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && image.path != "[vdso]" &&
          tracefile::round_up(end, page_bytes) - end >= size)
        return end;
    }
  }
  return 0;
}

Result<> start_thread_in(pid_t process, const ProcessMemory& memory, const std::vector<LoadedImage>& images,
                         uint64_t request) {
  const auto libc =
      std::ranges::find_if(images, [](const LoadedImage& image) { return is_named(image, {"libc.so.6", "libc-2."}); });
  if (libc == images.end())
    return fail(ErrorId::unsupported, "it has not loaded a 64-bit glibc, so it cannot load the agent",
                "a program that is linked statically or with musl cannot be recorded");
  Injection injection{.process = process,
                      .memory = memory,
                      .locking_images = {*libc},
                      .stub = TRY(make_stub([&](std::string_view name) { return memory.find_function(*libc, name); })),
                      .request = request};
  for (const LoadedImage& image : images) {
    if (is_named(image, {"ld-", "libgcc_s", "[vdso]"}) || memory.find_function(image, "calloc") != 0)
      injection.locking_images.push_back(image);
  }
  injection.stub_address = room_for_stub(images, injection.stub.size());
  if (injection.stub_address == 0)
    return fail(ErrorId::unsupported, "none of its libraries has room for the instructions that load the agent");
  const Result<> injected = inject(injection);
  return injected || injected.error().id != ErrorId::forbidden ? injected : explain_forbidden(process);
}

Descriptor open_offered(pid_t process, const std::string& name) {
  const auto is_offered = [target = "/memfd:" + name + " (deleted)"](const Path& descriptor) {
    std::error_code ignored;
    return std::filesystem::read_symlink(descriptor, ignored) == target;
  };
  for (const Path& entry : sysfs::entries(fmt::format("/proc/{}/fd", process))) {
    if (!is_offered(entry)) continue;
    Descriptor file(open(entry.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    // The process may have used the number for another file meanwhile.
    if (is_offered(fmt::format("/proc/self/fd/{}", file.get()))) return file;
  }
  return Descriptor();
}

void seal(int file) { fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK); }

// Polls until `is_done` returns true. `late` is the error if that takes too long.
Result<> wait_for(pid_t process, const std::function<Result<bool>()>& is_done, const tl::unexpected<Error>& late) {
  for (const int64_t deadline_ns = now_ns() + 30 * second_ns; !TRY(is_done());) {
    if (!is_running(process)) return fail(ErrorId::no_process, "it has ended");
    if (interrupt_count() != 0) return fail(ErrorId::interrupted, "interrupted before recording began");
    if (now_ns() > deadline_ns) return late;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

}  // namespace

bool is_running(pid_t process) {
  const std::string state = status_field(process, "State");
  return !state.empty() && !(state.starts_with('Z') && status_field(process, "Threads") == "1");
}

Result<SpoolOffer> load_agent(pid_t process, const Path& agent, bool names_modules) {
  TRY(check_attachable(process));
  const MappedFile library = TRY(MappedFile::open(agent));
  const auto memory = ProcessMemory::open(process);
  if (!memory) return explain_forbidden(process);
  const std::vector<LoadedImage> images = memory->images();
  std::random_device random;
  const uint64_t request = (uint64_t{random()} << 32 | random()) << 1 | (names_modules ? request_names_modules : 0);
  TRY(start_thread_in(process, *memory, images, request));

  SpoolOffer offer{.file = Descriptor(), .uses_device = std::ranges::any_of(images, [](const LoadedImage& image) {
                                           return is_named(image, {"libcuda.so", "libOpenCL.so"});
                                         })};
  Descriptor agent_file;
  const auto is_offered = [&]() -> Result<bool> {
    if (!agent_file) {
      agent_file = open_offered(process, fmt::format(OPSCOPE_AGENT_FILE_PREFIX "{:x}", request));
      if (agent_file) TRY(write_at(agent_file.get(), 0, library.bytes()).map([&] { seal(agent_file.get()); }));
    }
    if (std::array<char, 1024> start{}; read_at(agent_file.get(), 0, start) && start[0] != library.bytes()[0])
      return explain_loader_error(split({start.data(), start.size()}, '\n')[0]);
    offer.file = open_offered(process, fmt::format("{}{:x}", spool_file_prefix, request));
    return static_cast<bool>(offer.file);
  };
  TRY(wait_for(process, is_offered,
               fail(ErrorId::unsupported, "the agent did not start in it",
                    "it may be at its limit of threads, descriptors or memory, or may have an older libopscope")));
  return offer;
}

// The mutex is released by ending the thread that holds it. Unlocking would follow pointers that the process can
// change.
Attachment::Attachment(int spool, tracefile::Header& header) : header_(header) {
  pthread_mutexattr_t attributes{};
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(tracefile::presence_in(header), &attributes);
  holder_ = std::thread([this, spool] {
    if (pthread_mutex_trylock(tracefile::presence_in(header_)) == 0) seal(spool);
    is_over_.wait(false);
  });
}

Attachment::~Attachment() {
  is_over_ = true;
  is_over_.notify_one();
  holder_.join();
}

Result<> Attachment::wait_until_recording(pid_t process) const {
  const auto is_recording = [&]() -> Result<bool> {
    if (tracefile::observe(header_.enabled) != 0) return true;
    if (tracefile::observe(header_.full) == 0) return false;
    return fail(ErrorId::unsupported, std::string(split({header_.spool.data(), header_.spool.size()}, '\0')[0]),
                "end that recording first, or watch its trace with opscope top");
  };
  return wait_for(process, is_recording,
                  fail(ErrorId::unsupported, "the agent is still waiting for Python's interpreter lock or the loader's",
                       "the process may be stuck in one call; py-spy dump shows where"));
}

}  // namespace opscope
