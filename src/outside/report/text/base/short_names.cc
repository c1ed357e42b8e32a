#include "outside/report/text/base/short_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "common/base/text.h"
#include "outside/report/text/base/terminal.h"

namespace opscope {
namespace {

using ColumnName = NameColumn::Name;

constexpr size_t longest_whole_name = 200;   // Longer names lose their middle.
constexpr size_t always_shared_prefix = 24;  // A prefix this long is printed once even where the names would fit.
constexpr size_t continuation_indent = 2;

// The length of the spaces, the tree's lines, the model's number and the phase that stand before a name.
size_t lead_length(std::string_view cell) {
  std::string_view rest = cell;
  // Lines, blocks and arrowheads are the characters from U+2500 to U+25FF.
  const auto starts_with_drawing = [&] {
    return rest.size() >= 3 && rest[0] == '\xe2' && (static_cast<unsigned char>(rest[1]) & 0xfc) == 0x94;
  };
  while (rest.starts_with(' ') || starts_with_drawing()) rest.remove_prefix(rest[0] == ' ' ? 1 : 3);
  const auto skip = [&](size_t start, std::string_view characters, std::string_view end) {
    const size_t stop = rest.find_first_not_of(characters, start);
    if (stop > start && stop < rest.size() && rest.substr(stop).starts_with(end)) rest.remove_prefix(stop + end.size());
  };
  if (rest.starts_with('[')) skip(1, "0123456789", "] ");
  skip(0, "abcdefghijklmnopqrstuvwxyz", ": ");
  return cell.size() - rest.size();
}

// The name without the count that may stand after it, as in "layers.* ×12" and "conv1 +2".
std::string_view without_count(std::string_view name) {
  const std::string_view rest = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (const std::string_view sign : {" ×", " +"}) {
    if (rest.size() < name.size() && rest.ends_with(sign)) return rest.substr(0, rest.size() - sign.size());
  }
  return name;
}

size_t longest_word_in(std::string_view text) {
  size_t longest = 0;
  size_t length = 0;
  for (const char c : text) {
    length = std::isalnum(static_cast<unsigned char>(c)) != 0 ? length + 1 : 0;
    longest = std::max(longest, length);
  }
  return longest;
}

// What the later lines of a name begin with. The lines of a tree go on through them.
std::string continuation_of(std::string_view lead, size_t later_width) {
  std::string indent;
  while (!lead.empty() && (lead[0] == ' ' || lead[0] == '\xe2')) {
    indent += lead.starts_with("│") || lead.starts_with("├") ? "│" : " ";
    lead.remove_prefix(lead[0] == ' ' ? 1 : 3);
  }
  return std::string(start_that_fits(indent.append(continuation_indent, ' '), later_width / 2));
}

// As elide(), but leaves out whole words if they are short.
std::string without_middle(std::string_view text, size_t width) {
  if (display_width(text) <= width || longest_word_in(text) > width / 4) return elide(text, width);
  const std::string_view start = start_that_fits(text, width / 2);
  std::string_view end = end_that_fits(text, width - 1 - width / 2);
  while (!end.empty() && std::isalnum(static_cast<unsigned char>(end[0])) != 0) end.remove_prefix(1);
  return fmt::format("{}…{}", break_name(text.substr(0, start.size() + 4), width / 2, width)[0], end);
}

// Shows the part of `text` around the byte at `position`. In a very repetitive name, two such parts can look the same,
// and `with_offset` then adds how many bytes were skipped.
std::string excerpt_around(std::string_view text, size_t position, size_t width, bool with_offset) {
  position = std::min(position, text.size());
  while (position > 0 && position < text.size() && continues_character(text[position])) --position;
  const size_t start = position - end_that_fits(text.substr(0, position), width / 4).size();
  const std::string lead = with_offset && width >= 24 ? fmt::format("({} skipped)…", start) : "…";
  return lead + std::string(start_that_fits(text.substr(start), width - std::min(width, display_width(lead) + 1))) +
         "…";
}

// Chooses how to write each of a column's names.
class NameFitter {
 public:
  NameFitter(std::span<const ColumnName> names, size_t width, size_t later_width)
      : names_(names), width_(width), later_width_(later_width), chosen_(names.size()), texts_(names.size()) {}

  std::vector<Lines> fit() && {
    for (size_t i = 0; i < names_.size(); ++i) choose(i, first_that_fits(names_[i]));
    spell_out_lookalikes();
    show_where_lookalikes_differ();
    std::vector<Lines> all;
    std::set<Lines> seen;
    size_t number = 1;
    for (size_t i = 0; i < names_.size(); ++i) {
      Lines lines = lines_of(names_[i], texts_[i]);
      // A name that still looks like another gets a number.
      while (!seen.insert(lines).second) lines = lines_of(names_[i], fmt::format("{} #{}", texts_[i], ++number));
      all.push_back(std::move(lines));
    }
    return all;
  }

 private:
  size_t room_after_lead(const ColumnName& name) const {
    return std::max(width_ - std::min(width_, display_width(name.lead)), size_t{3});
  }

  size_t first_that_fits(const ColumnName& name) const {
    const auto& texts = name.spellings.texts;
    const size_t room = room_after_lead(name);
    const auto found =
        std::ranges::find_if(texts, [&](const std::string& text) { return display_width(text) <= room; });
    return found != texts.end() ? found - texts.begin() : name.spellings.to_wrap;
  }

  // The most columns that a text may take on all its lines. Further lines would not help one endless word.
  size_t room_for(const ColumnName& name, std::string_view text) const {
    const bool is_one_word = longest_word_in(text) == text.size() && text.size() > later_width_;
    return is_one_word ? room_after_lead(name) : std::max(longest_whole_name, width_);
  }

  void choose(size_t i, size_t spelling) {
    chosen_[i] = spelling;
    const std::string& text = names_[i].spellings.texts[spelling];
    texts_[i] = without_middle(text, room_for(names_[i], text));
  }

  std::vector<std::vector<size_t>> lookalikes() const {
    std::map<std::pair<std::string_view, std::string_view>, std::vector<size_t>> by_text;
    for (size_t i = 0; i < names_.size(); ++i) by_text[{names_[i].lead, texts_[i]}].push_back(i);
    std::vector<std::vector<size_t>> groups;
    for (auto& [text, group] : by_text) {
      if (group.size() > 1) groups.push_back(std::move(group));
    }
    return groups;
  }

  // Names that look alike go back to longer spellings, and in the last round to those that lose nothing.
  void spell_out_lookalikes() {
    constexpr int rounds = 4;
    for (int round = 1; round <= rounds; ++round) {
      const auto groups = lookalikes();
      if (groups.empty()) return;
      for (const auto& group : groups) {
        for (const size_t i : group) choose(i, round < rounds && chosen_[i] > 0 ? chosen_[i] - 1 : 0);
      }
    }
  }

  // Names that were cut and look alike show the characters where they first differ. Each round leaves smaller groups.
  void show_where_lookalikes_differ() {
    for (int round = 0; round < 5; ++round) {
      const auto groups = lookalikes();
      if (groups.empty()) return;
      for (const auto& group : groups) {
        const std::string& first = names_[group[0]].whole;
        size_t position = first.size();
        for (const size_t i : group)
          position = std::min<size_t>(position, std::ranges::mismatch(first, names_[i].whole).in1 - first.begin());
        for (const size_t i : group) {
          const ColumnName& name = names_[i];
          const size_t room = room_for(name, name.whole);
          if (display_width(name.whole) > room) texts_[i] = excerpt_around(name.whole, position, room, round >= 2);
        }
      }
    }
  }

  Lines lines_of(const ColumnName& name, const std::string& text) const {
    const std::string indent = continuation_of(name.lead, later_width_);
    Lines lines = break_name(elide(name.lead, longest_whole_name) + text, width_, later_width_ - display_width(indent));
    for (std::string& line : std::span(lines).subspan(1)) line.insert(0, indent);
    return lines;
  }

  std::span<const ColumnName> names_;
  size_t width_;
  size_t later_width_;
  std::vector<size_t> chosen_;  // the index of each name's spelling
  std::vector<std::string> texts_;
};

NameWidths widths_of(const ColumnName& name) {
  const size_t lead = display_width(name.lead);
  const Spellings& spellings = name.spellings;
  NameWidths widths{.whole = lead + display_width(name.whole),
                    .without_prefix = lead + display_width(spellings.texts[0]),
                    .shortest = SIZE_MAX,
                    .longest_word = longest_word_in(spellings.texts[spellings.to_wrap])};
  for (const std::string& text : spellings.texts)
    widths.shortest = std::min(widths.shortest, lead + display_width(text));
  return widths;
}

}  // namespace

NameColumn::NameColumn(std::span<const std::string> cells) {
  std::map<std::string_view, size_t> known;
  for (std::string_view cell : cells) {
    cell = cell.substr(0, cell.find_last_not_of(' ') + 1);
    const auto [entry, is_new] = known.try_emplace(cell, names_.size());
    const size_t lead = lead_length(cell);
    if (is_new) names_.push_back({std::string(cell.substr(0, lead)), std::string(cell.substr(lead))});
    name_of_cell_.push_back(entry->second);
  }

  std::vector<std::string_view> paths;
  for (const Name& name : names_)
    paths.push_back(is_function_name(name.whole) ? std::string_view() : without_count(name.whole));
  PathSpellings spelled = path_spellings(paths);
  prefix_ = std::move(spelled.prefix);
  for (size_t i = 0; i < names_.size(); ++i) {
    Name& name = names_[i];
    name.spellings = paths[i].empty() ? function_spellings(name.whole) : std::move(spelled.names[i]);
    if (!paths[i].empty()) {
      for (std::string& text : name.spellings.texts) text += name.whole.substr(paths[i].size());
    }
    name.widths = widths_of(name);
  }
}

FittedNames NameColumn::fit(size_t width, size_t later_width) const {
  FittedNames fitted;
  std::vector<Lines> lines;
  if (prefix_.size() < always_shared_prefix &&
      std::ranges::all_of(names_, [&](const Name& name) { return name.widths.whole <= width; })) {
    for (const Name& name : names_) lines.push_back({name.lead + name.whole});
  } else {
    fitted.prefix = prefix_;
    lines = NameFitter(names_, width, std::max(width, later_width)).fit();
  }
  for (const size_t name : name_of_cell_) fitted.cells.push_back(lines[name]);
  return fitted;
}

}  // namespace opscope
