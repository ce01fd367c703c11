//===- HostLoops.cpp - A host function's loops as rounds ------------------===//
//
// A round starts at the function's entry, or at the top of the loop that ended
// the previous one. It runs forwards, and ends at the return or at the bottom
// of a loop that has another iteration. Variables say where that was.
//
// No value leaves a loop. So a value is the same in all rounds that are within
// one iteration of the loops around it.
//
//===----------------------------------------------------------------------===//

#include "HostReader.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::splitk;
using rt::Expr;
using rt::Opcode;

HostReader::Variable HostReader::addVariable() {
  size_t index = nextVariable++;
  if (index == function.variables.size())
    function.variables.emplace_back();
  function.variables[index] = 0;
  return {index, exprs.create(Opcode::Variable, static_cast<int64_t>(index))};
}

Expr HostReader::getRunning() {
  return isInRound == 1 ? guard : exprs.select(guard, isInRound, 0);
}

Expr HostReader::getMostOfAllRounds(Expr value) {
  if (value.isLiteral() || function.variables.empty())
    return value;
  Variable most = addVariable();
  return function.variables[most.index] =
             exprs.create(Opcode::Max, most.value, value);
}

/// What a loop uses from outside may have to last from one iteration to the
/// next.
void HostReader::extendLifetimes(size_t firstAllocation, size_t firstLaunch) {
  for (size_t index = 0; index < firstAllocation; ++index)
    if (auto &lifetime = allocations[index].lifetime;
        lifetime && lifetime->second >= firstLaunch)
      lifetime = {std::min(lifetime->first, firstLaunch),
                  std::max(lifetime->second + 1, function.launches.size()) - 1};
}

static LogicalResult checkCarriedValues(scf::ForOp op) {
  for (OpResult result : op.getResults()) {
    if (!result.getType().isIntOrIndexOrFloat())
      return op.emitOpError() << "cannot carry " << result.getType()
                              << " around kernels; carry a tensor, or choose "
                                 "the buffer by the induction variable";
    if (!result.use_empty())
      return op.emitOpError() << "launches kernels, so its scalar result "
                              << result.getResultNumber()
                              << " cannot be used; compute it from the bounds";
  }
  return success();
}

LogicalResult HostReader::readFor(scf::ForOp op) {
  if (failed(checkCarriedValues(op)))
    return failure();
  auto getBound = [&](Value value) {
    return op.getUnsignedCmp() ? getUnsigned(value) : getSigned(value);
  };
  Expr begin = getBound(op.getLowerBound()), end = getBound(op.getUpperBound()),
       step = getBound(op.getStep());
  require(exprs.lt(0, step), "the step of a loop must be positive");
  Expr isNonEmpty = exprs.lt(begin, end);
  Expr enters = exprs.select(getRunning(), isNonEmpty, 0);
  // The previous round ended at this loop's bottom, or anywhere inside it.
  Variable repeated = addVariable(), wasInside = addVariable();
  Expr isInside = exprs.select(wasInside.value, 1, enters);

  auto carry = [&](Expr initial) {
    Variable variable = addVariable();
    variable.value = exprs.select(enters, initial, variable.value);
    return variable;
  };
  SmallVector<Variable> carried = {carry(begin)};
  scalars[op.getInductionVar()] =
      narrow(carried[0].value, op.getInductionVar().getType());
  for (auto [argument, initial] :
       llvm::zip_equal(op.getRegionIterArgs(), op.getInitArgs()))
    scalars[argument] = carried.emplace_back(carry(get(initial))).value;

  History before = history;
  size_t firstUse = uses.size(), firstAllocation = nextAllocation,
         firstLaunch = function.launches.size();
  Expr reachesBottom;
  {
    llvm::SaveAndRestore innerGuard(guard, isInside);
    llvm::SaveAndRestore innerRound(isInRound,
                                    exprs.select(repeated.value, 1, enters));
    scopeParents.push_back(scope);
    llvm::SaveAndRestore innerScope(scope, scopeParents.size() - 1);
    if (failed(readBlock(*op.getBody())))
      return failure();
    reachesBottom = getRunning();
  }

  SmallVector<Expr> nexts = {exprs.add(carried[0].value, step)};
  for (Value yielded : op.getYieldedValues())
    nexts.push_back(get(yielded));
  for (auto [variable, next] : llvm::zip_equal(carried, nexts))
    function.variables[variable.index] =
        exprs.select(reachesBottom, next, variable.value);
  Expr repeats = exprs.select(reachesBottom, exprs.lt(nexts[0], end), 0);
  Expr leaves = exprs.select(repeats, 0, reachesBottom);
  function.variables[repeated.index] = repeats;
  function.variables[wasInside.index] = exprs.select(leaves, 0, isInside);
  function.variables[0] = exprs.select(repeats, 1, function.variables[0]);
  isInRound = exprs.select(isInside, leaves, isInRound);

  extendLifetimes(firstAllocation, firstLaunch);
  closeLoopHistory(std::move(before), firstUse, isInside, repeats, isNonEmpty);
  return success();
}
