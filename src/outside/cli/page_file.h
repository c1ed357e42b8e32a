// The --html option, which writes a result as a page.
#pragma once

#include "common/base/files.h"
#include "outside/cli/command.h"
#include "outside/report/text/base/output.h"

namespace opscope {

// When --html is not given, `prepare` and `write` do nothing.
class PageFile {
 public:
  Option option();

  // Checks that the page can be written. Call it before the work, so that no measuring is wasted. `others` are the
  // files that the command reads or writes, which the page may not replace.
  Result<> prepare(const std::vector<std::string>& others = {});

  // Returns the exit status. Call it before printing the result, because a closed pipe would end the process.
  int write(const std::function<std::string()>& make_page) const;

 private:
  Path path_;
};

// The output settings for text that is shown on a page. The large width lets tables keep most names whole.
inline constexpr Output text_on_a_page = {.width = 132};

}  // namespace opscope
