#include "outside/sampling/perf_events.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "common/base/sysfs.h"
#include "common/tracefile/layout.h"

namespace opscope::sampling {
namespace {

constexpr size_t ring_bytes = 256 << 10;

#if defined(__x86_64__)
constexpr int program_counter = PERF_REG_X86_IP;
#else
constexpr int program_counter = PERF_REG_ARM64_PC;
#endif

// The parts of the kernel's records that follow their header.
struct SampleRecord {
  uint32_t process, thread;
  uint64_t time_ns, abi, address;
};
struct MappingRecord {
  uint32_t process, thread;
  uint64_t address, size, offset, device, inode, generation, protection_and_flags;
};
struct TaskRecord {
  uint32_t process, parent, thread;
};
struct LostRecord {
  uint64_t id, count;
};

template <class T>
T start_of(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// The thread 0 is the calling one, which is then sampled too. With `enable_on_exec` it would not be, but the kernel
// may swap a parent's events with its first child's, and later children are then never sampled.
Descriptor open_event(pid_t thread, int core, int64_t period_ns, bool with_kernel) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .size = sizeof attributes, .config = PERF_COUNT_SW_CPU_CLOCK};
  attributes.sample_period = period_ns;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = uint64_t{1} << program_counter;
  attributes.exclude_kernel = !with_kernel;
  attributes.inherit = attributes.exclude_hv = attributes.mmap = attributes.mmap2 = attributes.task = 1;
  attributes.comm = attributes.comm_exec = attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC_RAW;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, core, -1, PERF_FLAG_FD_CLOEXEC)));
}

tl::unexpected<Error> explain_refusal() {
  const int error = errno;
  const int64_t paranoid = sysfs::read_integer("/proc/sys/kernel/perf_event_paranoid").value_or(0);
  const char* way_out = "this kernel or sandbox does not offer it";
  if (error == EACCES || error == EPERM) way_out = "in a container, add the capability PERFMON";
  if (error == EACCES && paranoid > 2) way_out = "set kernel.perf_event_paranoid to 2 with sysctl";
  if (error == EMFILE) way_out = "raise ulimit -n";
  errno = error;
  return fail_errno(ErrorId::forbidden, "perf_event_open", way_out);
}

// Each thread of a running process needs a descriptor for each core.
void raise_limit_of_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

// The kernel lets children inherit a sampling event only if it is tied to one core.
Result<PerfEvents> PerfEvents::open(std::optional<pid_t> process, int64_t period_ns) {
  PerfEvents events;
  events.sees_kernel_ = static_cast<bool>(open_event(0, -1, period_ns, true));
  if (process) raise_limit_of_descriptors();
  const std::vector<pid_t> threads = process ? threads_of(*process) : std::vector<pid_t>{0};
  for (int core = 0; core < sysconf(_SC_NPROCESSORS_CONF); ++core) TRY(events.open_on_core(threads, core, period_ns));
  return events;
}

Result<> PerfEvents::open_on_core(const std::vector<pid_t>& threads, int core, int64_t period_ns) {
  std::optional<int> first;
  for (const pid_t thread : threads) {
    Descriptor event = open_event(thread, core, period_ns, sees_kernel_);
    if (!event && (errno == ESRCH || errno == ENODEV)) continue;  // The thread has ended, or the core is offline.
    if (!event || (first && ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, *first) != 0)) return explain_refusal();
    if (!first) {
      const size_t size = static_cast<size_t>(sysconf(_SC_PAGESIZE)) + ring_bytes;
      void* ring = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
      if (ring == MAP_FAILED) return fail_errno(ErrorId::system, "cannot map the buffer of samples", "raise ulimit -l");
      rings_.emplace_back(static_cast<char*>(ring), Unmap{size});
      first = event.get();
    }
    events_.push_back(std::move(event));
  }
  return {};
}

void PerfEvents::parse(std::string_view record) {
  const auto header = start_of<perf_event_header>(record);
  const std::string_view body = record.substr(sizeof header);
  const auto task = start_of<TaskRecord>(body);
  // Every record but a sample ends with its time.
  PerfEvent event{.time_ns = start_of<int64_t>(record.substr(record.size() - sizeof(int64_t))),
                  .process = static_cast<pid_t>(task.process)};
  if (header.type == PERF_RECORD_SAMPLE) {
    const auto sample = start_of<SampleRecord>(body);
    event.time_ns = static_cast<int64_t>(sample.time_ns);
    event.thread = static_cast<pid_t>(sample.thread);
    event.address = sample.address;
    event.is_in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  } else if (header.type == PERF_RECORD_MMAP2) {
    const auto mapping = start_of<MappingRecord>(body);
    const std::string_view path = body.substr(sizeof mapping);
    event.kind = PerfEvent::Kind::mapping;
    event.region = {mapping.address,
                    mapping.address + mapping.size,
                    mapping.offset,
                    "r-xp",
                    std::string(path.substr(0, path.find('\0'))),
                    mapping.inode};
  } else if (header.type == PERF_RECORD_FORK && task.process != task.parent) {
    event.kind = PerfEvent::Kind::fork;
    event.thread = static_cast<pid_t>(task.parent);
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    event.kind = PerfEvent::Kind::exec;
  } else if (header.type == PERF_RECORD_EXIT && task.process == task.thread) {
    event.kind = PerfEvent::Kind::exit;
  } else {
    if (header.type == PERF_RECORD_LOST) lost_ += static_cast<int64_t>(start_of<LostRecord>(body).count);
    return;
  }
  if (event.process != own_process_) unordered_.push_back(std::move(event));
}

std::vector<PerfEvent> PerfEvents::take(int64_t until_ns) {
  for (const Mapping& ring : rings_) {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring.get());
    const std::string_view data(ring.get() + control.data_offset, ring_bytes);
    const auto head = tracefile::observe(control.data_head);
    const size_t size = head - control.data_tail;
    std::string records(data.substr(control.data_tail % ring_bytes, size));
    records += data.substr(0, size - records.size());
    tracefile::publish(control.data_tail, head);
    for (std::string_view rest = records; !rest.empty();) {
      const size_t record_size = start_of<perf_event_header>(rest).size;
      parse(rest.substr(0, record_size));
      rest.remove_prefix(record_size);
    }
  }
  std::ranges::stable_sort(unordered_, {}, &PerfEvent::time_ns);
  const auto later = std::ranges::lower_bound(unordered_, until_ns, {}, &PerfEvent::time_ns);
  std::vector<PerfEvent> taken(std::move_iterator(unordered_.begin()), std::move_iterator(later));
  unordered_.erase(unordered_.begin(), later);
  return taken;
}

}  // namespace opscope::sampling
