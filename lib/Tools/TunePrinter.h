//===- TunePrinter.h - What splitk-run shows and logs as it tunes ---------===//

#ifndef SPLITK_LIB_TOOLS_TUNEPRINTER_H
#define SPLITK_LIB_TOOLS_TUNEPRINTER_H

#include "splitk/Harness/Tuner.h"

#include "llvm/Support/raw_ostream.h"

namespace mlir::splitk {

class TunePrinter {
public:
  /// From now on, also appends each measurement to a CSV file.
  llvm::Error openLog(StringRef path);

  void print(const TuneReport &report);

private:
  std::optional<llvm::raw_fd_ostream> log;
  /// The final time of the planner's own choice.
  double defaultMicroseconds = 0;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_TOOLS_TUNEPRINTER_H
