#include "outside/targets/read_examples.h"

#include <unistd.h>

#include <set>

#include "common/base/npy.h"
#include "common/base/units.h"
#include "outside/measure/example_files.h"
#include "outside/measure/installation.h"
#include "outside/targets/npz.h"

namespace opscope {
namespace {

constexpr int64_t most_examples = 10'000;
constexpr int64_t most_example_arrays = 250'000;
constexpr uint64_t most_example_bytes = uint64_t{1} << 30;

// One example's file. Its content decides whether it is an archive, and not its name.
struct ExampleFile {
  MappedFile mapped;
  std::optional<NpzFile> archive;

  std::vector<NpzFile::Entry> entries() const {
    return archive ? archive->entries() : std::vector<NpzFile::Entry>{{.size = mapped.bytes().size()}};
  }
};

Result<ExampleFile> open_example_file(const Path& path) {
  ExampleFile file{TRY(MappedFile::open(path))};
  if (file.mapped.bytes().starts_with(npy_magic)) return file;
  if (!file.mapped.bytes().starts_with("PK")) {
    return fail(ErrorId::bad_input, fmt::format("{}: not an .npz or .npy file", path.native()),
                "save each example with numpy.savez(file, NAME=array, …)");
  }
  // minizip cannot open an archive that has only its end record.
  if (!file.mapped.bytes().starts_with("PK\5\6")) file.archive = TRY(about(path.native(), NpzFile::open(path)));
  if (!file.archive || file.archive->entries().empty()) {
    return fail(ErrorId::bad_input, fmt::format("{}: it holds no array", path.native()),
                "save each example with numpy.savez(file, NAME=array, …)");
  }
  return file;
}

// Counts the sizes that the files state, so nothing needs to be unpacked.
class SetSize {
 public:
  Result<> add(const Path& path, const ExampleFile& file) {
    for (const NpzFile::Entry& entry : file.entries()) {
      const bool is_too_large = entry.size > most_example_bytes - bytes_;
      bytes_ += entry.size;
      if (!is_too_large && ++arrays_ <= most_example_arrays) continue;
      return fail(ErrorId::bad_input,
                  fmt::format("{}: with this file, the examples hold more than {}", path.native(),
                              is_too_large ? format_bytes(most_example_bytes) : plural(most_example_arrays, "array")),
                  "give fewer or smaller examples");
    }
    return {};
  }

 private:
  uint64_t bytes_ = 0;
  int64_t arrays_ = 0;
};

Result<> check_size_of_set(const Path& path, const std::vector<Path>& files) {
  if (files.empty()) {
    return fail(ErrorId::bad_input, fmt::format("{}: the folder has no .npz or .npy file", path.native()),
                "save each example there with numpy.savez(file, NAME=array, …)");
  }
  if (std::ssize(files) > most_examples) {
    return fail(ErrorId::bad_input,
                fmt::format("{}: it has {}, and the limit is {}", path.native(), plural(std::ssize(files), "example"),
                            with_commas(most_examples)),
                "give a sample of them");
  }
  SetSize size;
  for (const Path& file : files) {
    const ExampleFile opened = TRY(open_example_file(file));
    TRY(size.add(file, opened));
  }
  return {};
}

class ExampleUnpacker {
 public:
  explicit ExampleUnpacker(int fd) : fd_(fd) {}

  Result<Example> unpack(const Path& path) {
    const ExampleFile file = TRY(open_example_file(path));
    TRY(size_.add(path, file));  // The file may have changed since it was counted.
    Example example{.file = path};
    std::set<std::string> names;
    for (const NpzFile::Entry& entry : file.entries()) {
      const std::string label = file.archive ? fmt::format("{}: array \"{}\"", example.file, entry.name) : example.file;
      const std::string unpacked = file.archive ? TRY(about(label, file.archive->unpack(entry))) : "";
      const std::string_view bytes = file.archive ? unpacked : file.mapped.bytes();
      TRY(about(label, parse_npy(bytes)));
      if (!names.insert(entry.name).second)
        return fail(ErrorId::bad_input, label + ": it is there twice", "save the file again with numpy.savez");
      TRY(about(label, write_all(fd_, bytes)));
      example.arrays.push_back({entry.name, offset_, std::ssize(bytes)});
      offset_ += std::ssize(bytes);
    }
    return example;
  }

 private:
  int fd_;
  int64_t offset_ = 0;
  SetSize size_;
};

}  // namespace

Result<std::vector<Path>> list_examples(const Path& path) {
  std::vector<Path> files = TRY(example_files(path));
  TRY(check_size_of_set(path, files));
  return files;
}

Result<UnpackedExamples> read_examples(const Path& path) {
  const std::vector<Path> files = TRY(list_examples(path));
  Descriptor data = unnamed_file();
  if (!data) return fail_errno(ErrorId::system, "cannot unpack the examples");
  ExampleSet set{.data_file = fmt::format("/proc/{}/fd/{}", getpid(), data.get())};
  ExampleUnpacker unpacker(data.get());
  for (const Path& file : files) set.examples.push_back(TRY(unpacker.unpack(file)));
  return UnpackedExamples{std::move(set), std::move(data)};
}

}  // namespace opscope
