//===- Mutator.h - Seeded damage to a text, for fuzz tests ----------------===//

#ifndef SPLITK_TEST_UNIT_MUTATOR_H
#define SPLITK_TEST_UNIT_MUTATOR_H

#include <array>
#include <cstdlib>
#include <random>
#include <string>

namespace splitk {

/// Returns `quick`, or SPLITK_FUZZ_RUNS for a longer search.
inline unsigned getFuzzRuns(unsigned quick) {
  const char *runs = std::getenv("SPLITK_FUZZ_RUNS");
  return runs ? std::stoul(runs) : quick;
}

/// Returns `text` after one to three edits that `seed` chooses. Most keep its
/// tokens whole, so that they get past a lexer.
inline std::string mutate(std::string text, unsigned seed) {
  static constexpr std::array numbers = {
      "0",     "1",          "2",          "3",
      "7",     "-1",         "33",         "1025",
      "65536", "2147483648", "4294967297", "9223372036854775807",
      "1e99",  "?",          "",           "-9223372036854775808"};
  static constexpr const char *digits = "0123456789";
  static constexpr const char *wordCharacters =
      "abcdefghijklmnopqrstuvwxyz0123456789_%.";
  std::mt19937 random(seed);
  auto findRun = [&](const char *characters) {
    size_t start = std::min(
        text.find_first_of(characters, random() % text.size()), text.size());
    while (start > 0 && std::string_view(characters).find(text[start - 1]) !=
                            std::string::npos)
      --start;
    return std::pair(start, text.find_first_not_of(characters, start) - start);
  };
  auto findLine = [&] {
    size_t start = text.rfind('\n', random() % text.size()) + 1;
    return std::pair(start, text.find('\n', start) - start + 1);
  };

  for (unsigned edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    unsigned kind = random() % 10;
    auto [start, length] = kind < 4   ? findRun(digits)
                           : kind < 7 ? findRun(wordCharacters)
                                      : findLine();
    auto [from, count] = kind < 7 ? findRun(wordCharacters) : findLine();
    if (kind < 4)
      text.replace(start, length, numbers[random() % numbers.size()]);
    else if (kind < 8)
      text.replace(start, length, text.substr(from, count));
    else if (kind == 8)
      text.erase(start, length);
    else
      text[random() % text.size()] = static_cast<char>(random());
  }
  return text;
}

} // namespace splitk

#endif // SPLITK_TEST_UNIT_MUTATOR_H
