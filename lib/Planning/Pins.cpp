//===- Pins.cpp - The fields of a plan that are fixed ---------------------===//

#include "Pins.h"

#include "splitk/Planning/Planner.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

PlanAttr splitk::mergePins(MLIRContext *context, PlanAttr first,
                           PlanAttr second) {
  PlanAttr open = PlanAttr::getOpen(context);
  first = first ? first : open;
  second = second ? second : open;
  auto pick = [&](auto field) {
    return (first.*field)() ? (first.*field)() : (second.*field)();
  };
  using P = PlanAttr;
  return PlanAttr::get(
      context, pick(&P::getChip), pick(&P::getMainLoop), pick(&P::getSwap),
      pick(&P::getBlock), pick(&P::getWarp), pick(&P::getInstruction),
      pick(&P::getStages), pick(&P::getAlignmentA), pick(&P::getAlignmentB),
      pick(&P::getAlignmentD), pick(&P::getSlicing), pick(&P::getPartitions),
      pick(&P::getBlocks), pick(&P::getCombine), pick(&P::getClusterSize),
      pick(&P::getOrder), pick(&P::getSwizzle), pick(&P::getOverlap),
      pick(&P::getPromote), pick(&P::getNPartitions),
      pick(&P::getRowMajorAccumulators), pick(&P::getConstantB),
      pick(&P::getReduceRows), pick(&P::getReduceColumns),
      pick(&P::getReduceWidth), pick(&P::getPartitionsPerStage));
}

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
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
      if (complaint.empty())
        complaint = diagnostic.str();
    });
    plan = parseAttribute(("#splitk.plan<" + fields + ">").str(), context);
  }
  if (!plan)
    emitError(loc) << "cannot read the plan '" << fields << "': " << complaint;
  return cast_or_null<PlanAttr>(plan);
}
