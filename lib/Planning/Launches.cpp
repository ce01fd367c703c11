//===- Launches.cpp - Which products run together -------------------------===//

#include "Explain.h"
#include "SeparateSums.h"

#include "splitk/IR/GemmOps.h"

using namespace mlir;
using namespace mlir::splitk;

/// Whatever is wrong with `op` is reported when it is planned.
static FailureOr<Request> getRequestQuietly(Operation *op,
                                            const PlannerOptions &options) {
  ScopedDiagnosticHandler quiet(op->getContext(), [](Diagnostic &) {});
  return getRequest(op, options);
}

/// Dynamic strides may turn out to allow the widest accesses, or none.
static bool hasPlans(Operation *op, PlannerOptions options) {
  return llvm::all_of(std::array{false, true}, [&](bool proven) {
    options.provenAlignment = proven;
    FailureOr<Request> request = getRequestQuietly(op, options);
    std::string violation;
    return succeeded(request) && !searchPlans(*request, 1, violation).empty();
  });
}

/// All but N that decides whether a plan is legal and fast. Nothing if the op
/// needs a launch of its own.
static std::optional<std::string> describeNeeds(Operation *op,
                                                const PlannerOptions &options) {
  FailureOr<Request> request = getRequestQuietly(op, options);
  if (!isa<GemmOp>(op) || failed(request) || request->problem.n < 1 ||
      request->pins.getSlicing() == Slicing::StreamK ||
      request->pins.getBlocks())
    return std::nullopt;
  Problem problem = request->problem;
  problem.n = 1;
  SmallVector<Storage *> all = {&problem.a, &problem.b, &problem.d};
  for (SideInput &side : problem.sides)
    all.push_back(&side.storage);
  std::string text = printPlanFields(request->pins);
  for (Storage *storage : all) {
    storage->straddlesLines = storage->straddlesSectors = false;
    text += ' ' + std::to_string(storage->provenAlignment);
  }
  return text + (problem.hasFixedB ? ", " : ", any N, ") + problem.describe();
}

SmallVector<Siblings> splitk::chooseLaunches(Operation *root,
                                             const PlannerOptions &options) {
  root->walk([&](GemmOp op) {
    if (op.getSums() > 1 && !hasPlans(op, options))
      separateSums(op);
  });
  DenseMap<Operation *, std::optional<std::string>> needs;
  root->walk([&](GemmOp op) { needs[op] = describeNeeds(op, options); });
  return gatherSiblings(root, [&](Operation *first, Operation *op) {
    std::optional<std::string> own = needs.lookup(op);
    return own && own == needs.lookup(first);
  });
}

PlannerOptions splitk::getOptionsFor(const Siblings &siblings,
                                     PlannerOptions options) {
  options.siblingColumns = 0;
  for (Operation *op : llvm::drop_begin(siblings))
    options.siblingColumns += Problem::get(op).n;
  return options;
}

void splitk::setPlan(const Siblings &siblings, PlanAttr plan) {
  for (Operation *op : siblings) {
    op->setAttr("plan", plan);
    if (op != siblings.front())
      op->setAttr(SplitKDialect::SiblingAttrHelper::getNameStr(),
                  UnitAttr::get(op->getContext()));
  }
}
