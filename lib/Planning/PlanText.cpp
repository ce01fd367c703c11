//===- PlanText.cpp - A plan's fields as flags and files spell them -------===//

#include "splitk/Planning/Planner.h"

#include "splitk/Parsing/Parsing.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mlir::splitk;

std::string splitk::printPlanFields(PlanAttr plan) {
  std::string text = llvm::formatv("{0}", plan);
  return StringRef(text).split('<').second.drop_back().str();
}

PlanAttr splitk::parsePlanFields(StringRef fields, Location loc) {
  MLIRContext *context = loc.getContext();
  context->getOrLoadDialect<SplitKDialect>();
  std::string complaint;
  Attribute plan;
  {
    // The parser's own location would point into a string that nobody wrote.
    // Handlers also get the diagnostics of other threads.
    uint64_t thread = llvm::get_threadid();
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
      bool isOurs = llvm::get_threadid() == thread;
      if (isOurs && complaint.empty())
        complaint = diagnostic.str();
      return success(isOurs);
    });
    plan =
        parseAttributeSafely(("#splitk.plan<" + fields + ">").str(), context);
  }
  if (!plan)
    emitError(loc) << "cannot read the plan '" << fields << "': " << complaint
                   << " (write fields as in 'swap = true, stages = 3')";
  return cast_or_null<PlanAttr>(plan);
}
