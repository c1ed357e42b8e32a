// A recording that is going on, of a program that opscope has started or of a process that it has attached to.
#pragma once

#include <memory>

#include "outside/collect/collector.h"
#include "outside/jobs/record/options.h"
#include "outside/jobs/record/unrecorded.h"
#include "outside/sampling/code_sampler.h"

namespace opscope {

SpoolSize spool_size(const RecordOptions& options, const Path& destination, uint64_t largest_backlog);

class LiveRecording {
 public:
  static Result<std::unique_ptr<LiveRecording>> create(Spool spool, const RecordOptions& options,
                                                       const Path& destination, const Recording& recording,
                                                       const Machine& machine);
  LiveRecording(Spool spool, std::unique_ptr<Sink> sink, const RecordOptions& options)
      : spool_(std::move(spool)),
        sink_(std::move(sink)),
        collector_(spool_, *sink_, options.process),
        gpu_(options.gpu) {}

  // Moves the trace to its destination and calls `begin`, so that the trace can be read while it grows. If that fails,
  // the file that was there before is put back.
  Result<> start(const std::function<Result<>()>& begin);

  // `on_closed` is called once the file is complete, before the slower work of reading it.
  Result<Trace> finish(Recording recording, const Machine& machine, const UnrecordedProcesses& unrecorded,
                       const std::function<void()>& on_closed);

  // Begins --sample, as CodeSampler's constructor says.
  CodeSampler& sample_code(std::optional<pid_t> process, int64_t from_ns) {
    return sampler_.emplace(process, recording_period_ns, from_ns);
  }

  Spool& spool() { return spool_; }

 private:
  Spool spool_;
  std::unique_ptr<Sink> sink_;
  Collector collector_;
  GpuOptions gpu_;
  std::optional<CodeSampler> sampler_;
};

}  // namespace opscope
