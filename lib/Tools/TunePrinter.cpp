//===- TunePrinter.cpp - What splitk-run shows and logs as it tunes -------===//

#include "TunePrinter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;
using Stage = TuneReport::Stage;

static std::string quoteCsv(StringRef text) {
  return '"' + llvm::join(llvm::split(text, '"'), "\"\"") + '"';
}

llvm::Error TunePrinter::openLog(StringRef path) {
  uint64_t size = 0;
  bool isNew = llvm::sys::fs::file_size(path, size) || size == 0;
  std::error_code code;
  log.emplace(path, code, llvm::sys::fs::OF_Append);
  if (code)
    return llvm::createFileError(path, code);
  if (isNew)
    *log << "problem,plan,stage,rank,predicted_us,measured_us,failure\n";
  return llvm::Error::success();
}

void TunePrinter::print(const TuneReport &report) {
  raw_ostream &os = llvm::outs();
  StringRef failure = StringRef(report.failure).split('\n').first;
  if (report.stage == Stage::Trial && report.rank == 0)
    os << "tuning " << report.problem << ": " << report.total
       << " candidates\n";
  if (!failure.empty())
    os << "  dropped " << report.plan << ": " << failure << "\n";
  if (report.stage == Stage::Final && report.rank == 0)
    defaultMicroseconds = report.measuredMicroseconds;
  if (report.stage == Stage::Winner)
    os << llvm::formatv(
        "  {0:f2} us (default {1:f2} us) by candidate {2}: {3}\n",
        report.measuredMicroseconds, defaultMicroseconds, report.rank,
        report.plan);
  os.flush();

  if (!log || report.stage == Stage::Winner)
    return;
  *log << llvm::formatv(
      "{0},{1},{2},{3},{4:f3},{5},{6}\n", quoteCsv(report.problem),
      quoteCsv(report.plan), report.stage == Stage::Trial ? "trial" : "final",
      report.rank, report.predictedMicroseconds,
      failure.empty()
          ? llvm::formatv("{0:f3}", report.measuredMicroseconds).str()
          : "",
      quoteCsv(failure));
  log->flush();
}
