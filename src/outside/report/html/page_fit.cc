// Makes any JSON small enough for a page, and safe to embed in one.

#include <cmath>
#include <map>

#include "common/base/text.h"
#include "common/base/units.h"
#include "outside/report/html/page_parts.h"

namespace opscope {
namespace {

constexpr int max_depth = 16;
constexpr size_t longest_code = 100'000;

struct Limits {
  size_t text = 4096;        // bytes in a string
  size_t inner_list = 256;   // items in a list inside another list, such as a row's inputs
  size_t outer_list = 4096;  // items in any other list, such as the rows
};

// A number that is not finite would be written as null.
bool is_absent(const Json& value) {
  return value.is_null() || (value.is_number_float() && !std::isfinite(value.get<double>()));
}

// Copies JSON within the limits, and counts what it cuts.
class Cutter {
 public:
  explicit Cutter(const Limits& limits) : limits_(limits) {}

  Json copy(const Json& json, const std::string& key, int depth, bool in_list) {
    if (depth > max_depth) return nullptr;
    if (json.is_string()) return copy_text(json.get_ref<const std::string&>(), key);
    if (json.is_array()) return copy_list(json, key, depth, in_list);
    if (!json.is_object()) return json;
    Json fields = Json::object();
    for (const auto& [name, value] : json.items()) {
      if (!is_absent(value) && fields.size() < Limits().inner_list)
        fields[page_text(name, limits_.text)] = copy(value, name, depth + 1, in_list);
    }
    return fields;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    for (const auto& [key, count] : left_out_)
      notes.push_back(fmt::format("The last {} of “{}” are left out.", plural(count, "item"), printable(key)));
    if (shortened_ > 0)
      notes.push_back(fmt::format("Shortened to {} bytes: {}.", limits_.text, plural(shortened_, "long name")));
    return notes;
  }

 private:
  Json copy_text(const std::string& text, const std::string& key) {
    // A finding's fix may be code to paste, so its line breaks must stay.
    if (key == "fix" && text.size() <= Limits().text) return text;
    // The advice's code lists many names, and would be wrong if it were shortened.
    if (key == "code" && text.size() <= longest_code) return printable(text);
    shortened_ += text.size() > limits_.text ? 1 : 0;
    return page_text(text, limits_.text);
  }

  Json copy_list(const Json& json, const std::string& key, int depth, bool in_list) {
    const bool is_outer = !in_list || key == "ops" || key == "blocks";
    const size_t kept = std::min(json.size(), is_outer ? limits_.outer_list : limits_.inner_list);
    if (kept < json.size()) left_out_[key] += static_cast<int64_t>(json.size() - kept);
    Json array = Json::array();
    for (size_t i = 0; i < kept; ++i) array.push_back(copy(json[i], key, depth + 1, true));
    return array;
  }

  Limits limits_;
  std::map<std::string, int64_t> left_out_;
  int64_t shortened_ = 0;
};

}  // namespace

std::string page_text(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return printable(text);
  const auto start_of_character = [&](size_t at) {
    while (at > 0 && at < text.size() && continues_character(text[at])) --at;
    return at;
  };
  const std::string_view head = text.substr(0, start_of_character(max_bytes * 3 / 4));
  const std::string_view tail = text.substr(start_of_character(text.size() - max_bytes / 4));
  return printable(head) + "…" + printable(tail.substr(tail.size() - std::min(tail.size(), max_bytes / 4 + 3)));
}

std::string script_json(const Json& json) {
  const std::string plain = dump_on_one_line(json);
  std::string text;
  for (size_t i = 0; i < plain.size(); ++i) {
    const std::string_view rest = std::string_view(plain).substr(i);
    if (rest[0] == '<') {
      text += "\\u003c";
    } else if (rest.starts_with("\u2028") || rest.starts_with("\u2029")) {
      text += rest.starts_with("\u2028") ? "\\u2028" : "\\u2029";
      i += 2;
    } else {
      text += rest[0];
    }
  }
  return text;
}

std::vector<std::string> fit_for_page(Json& json, size_t most_bytes) {
  for (Limits limits;;) {
    Cutter cutter(limits);
    Json cut = cutter.copy(json, "", 0, false);
    if (script_json(cut).size() <= most_bytes || limits.outer_list == 0) {
      json = std::move(cut);
      return cutter.notes();
    }
    // Rows are cut only as a last resort, because the page adds them up for its totals.
    if (limits.text > 64) {
      limits.text /= 2;
      limits.inner_list = std::max<size_t>(limits.inner_list / 2, 16);
    } else {
      limits.outer_list /= 2;
    }
  }
}

}  // namespace opscope
