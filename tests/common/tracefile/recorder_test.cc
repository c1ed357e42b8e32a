// Tests the recorder with many threads, forks, kills and a full trace.

#include "common/tracefile/recorder.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "common/tracefile/intern.h"
#include "common/tracefile/trace_file.h"
#include "common/tracefile/window.h"
#include "outside/import/read_profile.h"
#include "support/testing.h"

namespace opscope {
namespace {

class Recorder : public testing::Test {
 protected:
  explicit Recorder(uint64_t capacity = tracefile::default_capacity)
      : file(must(tracefile::TraceFile::create(scratch.path(), "test", capacity))) {}

  // A process can attach to only one trace, so each test records in a child process.
  pid_t start_child(const std::function<void()>& body) const {
    const pid_t child = fork();
    if (child != 0) return child;
    must(recorder::attach(file.path()));
    body();
    _exit(0);
  }

  static int status_of(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  Trace record(const std::function<void()>& body) {
    EXPECT_EQ(status_of(start_child(body)), 0);
    must(file.finish());
    return must(read_profile(file.path()));
  }

  static void write_spans(uint32_t site, int count) {
    for (int i = 0; i < count; ++i) const recorder::Scope span(site);
  }

  static size_t spans_in(const Trace& trace) {
    size_t count = 0;
    for (const Lane& lane : trace.lanes) count += lane.size();
    return count;
  }

  ScratchFolder scratch = must(ScratchFolder::create());
  tracefile::TraceFile file;
};

TEST_F(Recorder, TimesAreOnTheHostsClock) {
  const int64_t before = now_ns();
  const Trace trace = record([] {
    const recorder::Scope span(recorder::define(Site{.name = "wait"}));
    for (const int64_t end = now_ns() + 20'000'000; now_ns() < end;) continue;
  });
  const int64_t after = now_ns();
  ASSERT_EQ(spans_in(trace), 1);
  const Lane& lane = trace.lanes[0];
  EXPECT_GE(lane.duration_ns[0], 19'990'000);
  EXPECT_GE(lane.start_ns[0], before);
  EXPECT_LE(lane.start_ns[0] + lane.duration_ns[0], after);
  EXPECT_EQ(trace.sites[lane.site[0]].name, "wait");
  EXPECT_TRUE(trace.source.complete);
}

TEST_F(Recorder, ThreadsKeepEverySpanInLanesOfTheirOwn) {
  const Trace trace = record([] {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; ++i)
      threads.emplace_back([i] { write_spans(recorder::define(Site{.name = std::to_string(i)}), 20'000 + i); });
  });
  ASSERT_EQ(trace.lanes.size(), 8);
  for (const Lane& lane : trace.lanes) {
    EXPECT_EQ(std::ranges::count(lane.site, lane.site[0]), 20'000 + std::stoi(trace.sites[lane.site[0]].name));
  }
}

TEST_F(Recorder, ShortThreadsTakeLittleRoom) {
  const Trace trace = record([] {
    const uint32_t site = recorder::define(Site{.name = "short"});
    for (int i = 0; i < 1000; ++i) std::thread([site] { write_spans(site, 3); }).join();
  });
  EXPECT_EQ(spans_in(trace), 3000);
  EXPECT_LT(std::filesystem::file_size(file.path()), 600'000);
}

TEST_F(Recorder, AForkedChildDoesNotOverwriteItsParent) {
  const Trace trace = record([] {
    const uint32_t site = recorder::define(Site{.name = "both"});
    write_spans(site, 5);
    const pid_t child = fork();
    write_spans(site, 1000);
    if (child != 0) status_of(child);
  });
  EXPECT_EQ(spans_in(trace), 2005);
  ASSERT_EQ(trace.lanes.size(), 2);
  EXPECT_NE(trace.lanes[0].process, trace.lanes[1].process);
}

TEST_F(Recorder, AForkedChildDoesNotEndItsParentsSpan) {
  const Trace trace = record([] {
    const recorder::OpenSpan span(recorder::define(Site{.name = "parent's"}));
    const pid_t child = fork();
    if (child == 0) span.end();
    if (child != 0) status_of(child);
  });
  EXPECT_THAT(trace.source.open, ElementsAre("parent's"));
}

TEST_F(Recorder, SitesThatThreadsInternAtOnceOrAgainAreMerged) {
  constexpr int names = 40'000;  // more than the cache holds
  const Trace trace = record([] {
    const auto work = [] {
      for (int i = 0; i < names; ++i) write_spans(recorder::named_site(Level::op, std::to_string(i), ""), 1);
    };
    const std::array threads = {std::jthread(work), std::jthread(work), std::jthread(work)};
  });
  ASSERT_EQ(trace.lanes.size(), 3);
  EXPECT_EQ(trace.lanes[0].site, trace.lanes[1].site);
  EXPECT_EQ(trace.lanes[0].site, trace.lanes[2].site);
  for (int i = 0; i < names; ++i) ASSERT_EQ(trace.sites[trace.lanes[0].site[i]].name, std::to_string(i));
}

TEST_F(Recorder, SitesThatDifferOnlyInTheirDialectStayApart) {
  const Trace trace = record([] {
    write_spans(recorder::named_site(Level::kernel, "matmul", "matmul"), 1);
    write_spans(recorder::named_site(Level::kernel, "matmul", "matmul", Role::work, dialects::onednn), 1);
  });
  ASSERT_EQ(spans_in(trace), 2);
  EXPECT_EQ(trace.sites[trace.lanes[0].site[0]].dialect, "plain");
  EXPECT_EQ(trace.sites[trace.lanes[0].site[1]].dialect, "onednn");
}

TEST_F(Recorder, ThreadsThatHaveEndedLeaveNoChunksMapped) {
  const Trace trace = record([] {
    const uint32_t site = recorder::define(Site{.name = "request"});
    for (int i = 0; i < 2000; ++i) std::thread([site] { write_spans(site, 500); }).join();
    _exit(recorder::mapped_bytes() <= 64 << 10 ? 0 : 1);
  });
  EXPECT_EQ(spans_in(trace), 1'000'000);
}

TEST_F(Recorder, AnOpenSpanKeepsItsChunkUntilAnotherThreadEndsIt) {
  const Trace trace = record([] {
    const uint32_t site = recorder::define(Site{.name = "handed over"});
    for (int i = 0; i < 300; ++i) {
      recorder::OpenSpan span;
      std::thread([&] { span = recorder::OpenSpan(site), write_spans(site, 999); }).join();
      span.end();
    }
    _exit(recorder::mapped_bytes() < 256 << 10 ? 0 : 1);
  });
  EXPECT_EQ(spans_in(trace), 300'000);
  EXPECT_THAT(trace.source.open, testing::IsEmpty());
}

TEST_F(Recorder, ALaterTraceHasTheDefinitionsOfEarlierOnes) {
  auto later = must(tracefile::TraceFile::create(scratch.path(), "later"));
  const pid_t child = fork();
  if (child == 0) {
    must(recorder::attach_again(file.path()));
    const uint32_t site = recorder::define(Site{.name = "early"});
    const recorder::OpenSpan across(site);
    tracefile::stop(recorder::header(), recorder::ticks());
    recorder::set_enabled(false);
    const uint32_t between = recorder::define(Site{.name = "between"});
    must(recorder::attach_again(later.path()));
    write_spans(site, 1), write_spans(between, 1), write_spans(recorder::define(Site{.name = "late"}), 1);
    across.end();
    _exit(0);
  }
  ASSERT_EQ(status_of(child), 0);
  must(later.finish());
  const Trace trace = must(read_profile(later.path()));
  std::vector<std::string> names;
  for (const uint32_t site : trace.lanes.at(0).site) names.push_back(trace.sites[site].name);
  EXPECT_THAT(names, ElementsAre("early", "between", "late"));
}

TEST_F(Recorder, AfterSigkillFinishedSpansAreThereAndOpenOnesAreNamed) {
  const int status = status_of(start_child([] {
    const recorder::Scope outer(recorder::define(Site{.name = "outer"}));
    write_spans(recorder::define(Site{.name = "done"}), 50'000);
    const recorder::Scope inner(recorder::define(Site{.name = "inner"}));
    raise(SIGKILL);
  }));
  ASSERT_EQ(WTERMSIG(status), SIGKILL);
  const Trace trace = must(read_profile(file.path()));
  EXPECT_EQ(spans_in(trace), 50'000);
  EXPECT_THAT(trace.source.open, ElementsAre("outer", "inner"));
  EXPECT_FALSE(trace.source.complete);
}

TEST_F(Recorder, KillsAtRandomMomentsLeaveNothingUnreadable) {
  std::mt19937 random(1);
  constexpr int kills = 40;
  for (int i = 0; i < kills; ++i) {
    const pid_t child = start_child([] {
      write_spans(recorder::define(Site{.name = "busy"}), 1);
      raise(SIGSTOP);
      while (true) write_spans(recorder::define(Site{.name = "busy"}), 50);
    });
    // Wait until the child has recorded something, however long a busy machine takes to start it.
    waitpid(child, nullptr, WUNTRACED);
    kill(child, SIGCONT);
    usleep(500 + random() % 3000);
    kill(child, SIGKILL);
    status_of(child);
  }
  const Trace trace = must(read_profile(file.path()));
  EXPECT_EQ(trace.source.invalid, 0);
  EXPECT_LE(trace.source.open.size(), kills);
  EXPECT_GE(spans_in(trace), kills);
}

class RecorderWithLittleRoom : public Recorder {
 protected:
  RecorderWithLittleRoom() : Recorder(64 << 10) {}
};

TEST_F(RecorderWithLittleRoom, CountsEachSpanThatItDrops) {
  const Trace trace = record([] { write_spans(recorder::define(Site{.name = "many"}), 10'000); });
  EXPECT_GT(trace.source.dropped, 7000);
  EXPECT_EQ(spans_in(trace) + trace.source.dropped, 10'000);
}

TEST_F(Recorder, AReaderSkipsRecordsOfAnUnknownType) {
  const Trace trace = record([] {
    recorder::detail::write_record(9999, "from a later release");
    write_spans(recorder::define(Site{.name = "after"}), 1);
  });
  EXPECT_EQ(trace.source.invalid, 0);
  EXPECT_EQ(trace.sites.at(1).name, "after");
}

}  // namespace
}  // namespace opscope
