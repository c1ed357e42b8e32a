// Small string helpers.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

std::string lowercase(std::string_view text);  // ASCII only
std::string uppercase(std::string_view text);  // ASCII only

std::vector<std::string_view> split(std::string_view text, char separator);

// Returns `text` with control characters and invalid UTF-8 written as escapes such as \x1b, so that a name from a model
// cannot send commands to a terminal or break a line.
std::string printable(std::string_view text);

// The Levenshtein distance: how many characters must be added, removed or replaced to turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b);

// Quotes `word`, if necessary, so that a shell reads it as one argument.
std::string shell_word(std::string_view word);

// Whether `byte` is the second or a later byte of a UTF-8 character.
inline bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

inline bool one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace opscope
