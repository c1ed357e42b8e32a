// The probe for pthreadpool. Every pthreadpool_parallelize_* function takes a pool, a callback, its context and then
// some integers. It calls the callback once for each tile, with the context and some integers. So the longest signature
// serves for all of them: the extra words are passed along, and a function with fewer parameters never reads them.

#include "inside/probe/copies.h"
#include "inside/probe/patch.h"
#include "inside/runtimes/threads/probe.h"
#include "inside/runtimes/threads/region.h"

namespace opscope::threads {
namespace {

using W = uintptr_t;
using Tile = void(void*, W, W, W, W, W, W, W, W, W);

constinit Copies<size_t (*)(void*)> thread_counters;

struct Work {
  Region region{"pthreadpool region", "pthreadpool task"};
  Tile* tile;
  void* context;
};

// All the tiles that one thread computes in a region form one task, from the start of the first to the end of the last.
struct Task {
  uint32_t link;
  recorder::OpenSpan span;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Task task{};

void run_tile(void* pointer, W a, W b, W c, W d, W e, W f, W g, W h, W i) {
  const auto& work = *static_cast<const Work*>(pointer);
  const uint32_t link = work.region.link();
  if (task.link != link) task = {link, recorder::OpenSpan(work.region.task_site(), 0, link)};
  task.span.reopen();
  const Task mine = task;  // Saved because the tile may start a region in another pool.
  work.tile(work.context, a, b, c, d, e, f, g, h, i);
  task = mine;
  mine.span.end();
}

template <class... Rest>
void parallelize(void (*real)(void*, Tile*, void*, Rest...), void* pool, Tile* tile, void* context, Rest... rest) {
  const size_t threads =
      pool != nullptr && tile != run_tile && recorder::enabled() ? thread_counters.at(real)(pool) : 1;
  if (threads <= 1) return real(pool, tile, context, rest...);
  Work work{.tile = tile, .context = context};
  work.region.set_threads(threads);
  real(pool, run_tile, &work, rest...);
}

std::vector<std::string> possible_names() {
  std::vector<std::string> names;
  for (int dimensions = 1; dimensions <= 6; ++dimensions) {
    for (const char* tiles : {"", "_tile_1d", "_tile_2d", "_tile_1d_dynamic", "_tile_2d_dynamic"}) {
      for (const char* extra : {"", "_with_uarch", "_with_thread", "_with_uarch_with_thread"})
        names.push_back(fmt::format("pthreadpool_parallelize_{}d{}{}", dimensions, tiles, extra));
    }
  }
  return names;
}

}  // namespace

Result<> attach_pthreadpool(const Library& library) {
  thread_counters.add(library, library.find<size_t(void*)>(pthreadpool_probe.symbols));
  for (const std::string& name : possible_names()) {
    if (library.exports(name)) TRY(redirect<parallelize<W, W, W, W, W, W, W, W, W, W>, 128>(library, name));
  }
  return {};
}

}  // namespace opscope::threads
