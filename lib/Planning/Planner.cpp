//===- Planner.cpp - Chooses how a product runs ---------------------------===//

#include "splitk/Planning/Planner.h"

#include "Explain.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"
#include "splitk/Planning/AnyExtent.h"
#include "splitk/Planning/CostConstants.h"
#include "splitk/Planning/Profitability.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::splitk;

/// Empty unless `op` has the attribute, and it is well formed.
static ArrayRef<int64_t> getLikelySizes(Operation *op) {
  auto sizes = op->getAttrOfType<DenseI64ArrayAttr>(kLikelySizesAttrName);
  auto fits = [](int64_t size) { return size >= 0 && size <= kMaxDimension; };
  return sizes && sizes.size() == 4 && llvm::all_of(sizes.asArrayRef(), fits)
             ? sizes.asArrayRef()
             : ArrayRef<int64_t>();
}

static Problem getExpected(Operation *op, const PlannerOptions &options) {
  Problem problem = Problem::get(op);
  auto guess = [](int64_t &size, int64_t likely) {
    if (ShapedType::isDynamic(size))
      size = likely;
  };
  // A length that is only known at launch is seldom whole cache lines.
  for (Storage *storage : {&problem.a, &problem.b})
    if (storage->contiguous &&
        ShapedType::isDynamic(problem.getSize(*storage->contiguous)))
      storage->straddlesLines = storage->straddlesSectors = true;
  for (auto [size, likely] :
       llvm::zip(std::array{&problem.batch, &problem.m, &problem.n, &problem.k},
                 getLikelySizes(op)))
    if (likely)
      guess(*size, likely);
  guess(problem.batch, 1);
  guess(problem.m, options.expectedM.value_or(64));
  guess(problem.n, 1024);
  guess(problem.k, 4096);
  guess(problem.slices, 8);
  problem.n += options.siblingColumns;
  // Packed elements are never read singly, so their strides must be even.
  if (options.provenAlignment)
    for (Storage *storage : {&problem.a, &problem.b, &problem.d})
      storage->possibleAlignment =
          std::min(storage->possibleAlignment,
                   std::max<int64_t>(storage->provenAlignment,
                                     8 / storage->elementBits));
  return problem;
}

static bool allBs(Operation *op, function_ref<bool(Value)> holds) {
  auto product = cast<ProductOpInterface>(op);
  return llvm::all_of(llvm::seq(product.getSums()), [&](unsigned sum) {
    return holds(op->getOperand(product.getOwnOperands(sum).front()));
  });
}

/// The op's own pins win over those of `options`.
static PlanAttr getPins(Operation *op, const PlannerOptions &options) {
  PlanAttr pins = PlanAttr::getOpen(op->getContext())
                      .fillFrom(op->getAttrOfType<PlanAttr>("plan"))
                      .fillFrom(options.pins);
  if (!canSplitGroups(op))
    pins =
        pins.fillFrom(parsePlanFields("combine = last_arriver", op->getLoc()));
  // The promise covers what the caller passes, not what the function computes.
  if (pins.getConstantB() == true && !isa<ReduceOp>(op) &&
      !allBs(op, isReadOnlyInput))
    return pins.withConstantB(false);
  if (!pins.getConstantB() && !isa<ReduceOp>(op) &&
      allBs(op, isConstantInput) && options.chip->hasDependentLaunch() &&
      pins.getOverlap() != Overlap::None)
    return pins.withConstantB(true);
  return pins;
}

FailureOr<Request> splitk::getRequest(Operation *op,
                                      const PlannerOptions &options) {
  if (op->hasAttr(kLikelySizesAttrName) && getLikelySizes(op).empty())
    return op->emitOpError()
           << "needs " << kLikelySizesAttrName
           << " to be an array<i64> of the batch, M, N and K, each from 0 to "
           << kMaxDimension << ", but it is "
           << op->getAttr(kLikelySizesAttrName);
  Problem problem = Problem::get(op);
  Request request = {problem, getExpected(op, options), options.chip,
                     getPins(op, options), std::nullopt};
  if (StringAttr name = request.pins.getChip()) {
    request.chip = lookupChip(name);
    if (!options.chip->canRun(*request.chip))
      return op->emitOpError()
             << "is planned for " << request.chip->name << ", which "
             << options.chip->name << " cannot stand in for";
  }
  request.model = CostModel(*request.chip, options);
  request.hasSiblings = options.siblingColumns > 0;
  if (options.batchInvariant && problem.kind != Problem::Kind::Reduce &&
      failed(makeInvariant(op, request)))
    return failure();
  return request;
}

FailureOr<SmallVector<Candidate>>
splitk::rankPlans(Operation *op, const PlannerOptions &options, size_t count) {
  FailureOr<Request> request = getRequest(op, options);
  if (failed(request))
    return failure();
  MLIRContext *context = op->getContext();
  SmallVector<Candidate> candidates;
  std::string violation;
  if (request->problem.kind == Problem::Kind::Reduce) {
    int64_t slices = request->expected.slices;
    ReducePlan plan = planReduction(*request, slices);
    if (Violation against = checkPlan(request->problem, plan))
      violation = *against;
    else
      candidates.push_back(
          {plan.getAttr(context),
           request->model.estimateReduction(request->expected, slices)});
  } else {
    for (const PricedPlan &priced : searchPlans(*request, count, violation)) {
      auto fitted = fitClusters(*request, priced, options.maxClusterSize);
      if (!fitted) {
        violation = describeUnfitClusters(priced.plan, options.maxClusterSize);
        continue;
      }
      PlanAttr plan = fitted->plan.getAttr(context);
      if (llvm::none_of(candidates,
                        [&](const Candidate &x) { return x.plan == plan; }))
        candidates.push_back({plan, fitted->cost.getTotal()});
    }
  }
  if (candidates.empty())
    return op->emitOpError() << "has no legal plan: " << violation;
  return candidates;
}

/// What its cost depends on: the ops, and the inputs that are read from memory.
static std::string describeEpilogue(Operation *op) {
  if (!isa<GemmOp, ReduceOp>(op))
    return "no epilogue";
  Block &body = getEpilogue(op).front();
  std::map<std::string, unsigned> counts;
  for (Operation &inner : body.without_terminator())
    if (!inner.hasTrait<OpTrait::ConstantLike>())
      ++counts[inner.getName().getStringRef().str()];
  SmallVector<Access> accesses = cast<IndexedOpInterface>(op).getAccesses();
  for (const Access &input :
       ArrayRef(accesses).drop_back().take_back(getEpilogueInputs(op).size()))
    if (auto type = dyn_cast<ShapedType>(input.getValue().getType()))
      ++counts[llvm::formatv("{0}[{1}{2}]", type.getElementType(),
                             input.uses(Dim::M) ? "M" : "",
                             input.uses(Dim::N) ? "N" : "")];
  std::string text = counts.empty() ? "no epilogue" : "epilogue of ";
  llvm::ListSeparator comma;
  for (const auto &[name, count] : counts)
    text += llvm::formatv("{0}{1} {2}", StringRef(comma), count, name);
  return text;
}

TuningKey splitk::getTuningKey(Operation *op, const PlannerOptions &options) {
  Problem problem = Problem::get(op);
  std::string key = options.chip->name.str() + ": " + problem.describe();
  if (ShapedType::isDynamic(problem.m) && options.expectedM)
    key += ", M near " + std::to_string(*options.expectedM);
  if (options.siblingColumns)
    key += llvm::formatv(", beside {0} columns", options.siblingColumns);
  if (ArrayRef<int64_t> sizes = getLikelySizes(op); !sizes.empty())
    key += ", likely " + llvm::interleaved(sizes, "x").str();
  if (options.provenAlignment)
    key +=
        llvm::formatv(", surely by {0}, {1} and {2}", problem.a.provenAlignment,
                      problem.b.provenAlignment, problem.d.provenAlignment);
  if (options.batchInvariant)
    key += op->hasAttr(kAnyExtentAttrName) ? ", batch-invariant in M and N"
                                           : ", batch-invariant";
  std::string pins = printPlanFields(getPins(op, options));
  return {pins.empty() ? key : key + ", with " + pins, describeEpilogue(op),
          options.gpu.description};
}

TuningKey splitk::getConstantsKey(const PlannerOptions &options) {
  return {options.chip->name.str() + ": the cost model", "any epilogue",
          options.gpu.description};
}

llvm::Expected<CostConstants>
splitk::getConstants(const TuningFile &file, const PlannerOptions &options) {
  const TunedPlan *fitted = file.lookup(getConstantsKey(options));
  if (!fitted)
    return CostConstants::getBuiltIn();
  llvm::Expected<CostConstants> constants =
      CostConstants::parse(fitted->fields);
  if (!constants)
    return llvm::createStringError("the tuning file's cost model is damaged: " +
                                   llvm::toString(constants.takeError()));
  return constants;
}

bool splitk::isWorthSplitting(Operation *gemm, const Chip &chip) {
  PlannerOptions options;
  options.chip = &chip;
  Request request = {Problem::get(gemm), getExpected(gemm, options), &chip,
                     PlanAttr::getOpen(gemm->getContext()), std::nullopt};
  const Problem &given = request.problem, &likely = request.expected;
  bool isDynamic =
      ShapedType::isDynamicShape({given.batch, given.m, given.n, given.k});
  bool isHalf = given.arithmetic.getFactorBits() == 16 && given.batch == 1 &&
                !given.hasRegions() && !given.grouping;
  std::string violation;
  return isWorthSplitting(
             {likely.batch, likely.m, likely.n, likely.k, isDynamic, isHalf},
             chip) &&
         !searchPlans(request, 1, violation).empty();
}
