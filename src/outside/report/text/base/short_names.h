// Fits the names in a column to a width so that they stay readable and can still be told apart.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "outside/report/names/spellings.h"

namespace opscope {

using Lines = std::vector<std::string>;

struct FittedNames {
  std::string prefix;  // what a leading … stands for; empty if no prefix was taken out
  std::vector<Lines> cells;
};

// The widths that one name needs.
struct NameWidths {
  size_t whole = 0;
  size_t without_prefix = 0;
  size_t shortest = 0;  // on one line
  size_t longest_word = 0;
};

// A name that is too wide first loses the prefix that the column shares, and then the parts that tell it from no other
// name. If that is not enough, it continues on further lines instead. Only a word that is wider than a line, or a name
// of several lines' length, is cut. Names that differ never look the same.
//
// What stands before a name is kept: spaces, the lines of a tree, a model's number as in "[2] ", and a phase as in
// "decode: ". So is a count after it, as in " ×12" or " +2".
class NameColumn {
 public:
  explicit NameColumn(std::span<const std::string> cells);  // They must have been through printable().

  const std::string& prefix() const { return prefix_; }
  const NameWidths& widths(size_t cell) const { return names_[name_of_cell_[cell]].widths; }

  // A name's first line gets `width` columns, and its later ones `later_width`.
  FittedNames fit(size_t width, size_t later_width) const;

  struct Name {
    std::string lead;
    std::string whole;  // without the lead
    Spellings spellings;
    NameWidths widths;
  };

 private:
  std::string prefix_;
  std::vector<Name> names_;  // each once
  std::vector<size_t> name_of_cell_;
};

}  // namespace opscope
