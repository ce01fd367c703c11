//===- Survey.h - Timings to fit the cost model to ------------------------===//
//
// Timings are text, in columns between tabs. After "splitk-timings 1" comes a
// line "gpu", chip, description. Each problem is a line "problem", role, words,
// and then a line of microseconds and fields for each plan.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_HARNESS_SURVEY_H
#define SPLITK_HARNESS_SURVEY_H

#include "splitk/Harness/Tuner.h"

namespace mlir::splitk {

inline constexpr StringLiteral kTimingsMagic = "splitk-timings 1";

/// The roles of a problem: one that users run most, another to fit to, and one
/// to judge the fit by.
inline constexpr StringLiteral kCommonRole = "common", kVariedRole = "varied",
                               kHeldOutRole = "held-out";

/// Returns a function of one product. `words` are its sizes, the types of its
/// factors, sums and output, and how A and B lie, as in
/// "16x4096x4096 bf16 f32 bf16 mk nk". More words may follow:
///
///   int4k, int8k, int4n   B is codes, packed along K or N, in groups of 128
///   fold                  the factors have scales for each 128 of K
///   groups64              each row has one of that many groups
llvm::Expected<std::string> getSurveySource(StringRef words);

struct SurveyProblem {
  StringRef role;
  /// `getSurveySource` accepts them.
  std::string words;
};

SmallVector<SurveyProblem> drawProblems(unsigned count, uint64_t seed);

/// Times plans for `problems`, and writes each to `timings` as it ends.
llvm::Error survey(rt::CudaDevice &gpu, const TuneOptions &options,
                   ArrayRef<SurveyProblem> problems, raw_ostream &timings,
                   raw_ostream &progress);

struct RefitOptions {
  /// If it is named, the constants are recorded there too.
  std::string tuningFile;
  unsigned rounds = 16;
  /// Reports on each problem.
  bool explain = false;
  /// If there are any, the constants to fit.
  std::vector<std::string> only;
};

/// Fits the cost model to the timings in `text`, and prints its constants as
/// lib/Planning/CostConstants.txt holds them. `path` is only for messages.
llvm::Error refit(StringRef text, StringRef path, const RefitOptions &options,
                  raw_ostream &constants, raw_ostream &report);

} // namespace mlir::splitk

#endif // SPLITK_HARNESS_SURVEY_H
