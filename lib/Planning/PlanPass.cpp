//===- PlanPass.cpp - The splitk-plan pass --------------------------------===//

#include "Explain.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Legality.h"
#include "splitk/IR/Limits.h"
#include "splitk/Planning/CostConstants.h"
#include "splitk/Planning/Passes.h"
#include "splitk/Planning/TuningFile.h"
#include "splitk/Support/Interrupts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKPLAN
#include "splitk/Planning/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// A plan, and where it comes from.
struct Choice {
  PlanAttr plan;
  StringRef source;
};

/// A plan, and when a launch takes it.
struct Variant : Choice {
  std::optional<int64_t> mostRows;
  bool needsAlignment = false;
  PlannerOptions options;
};

class Planner {
public:
  Planner(const PlannerOptions &options, const TuningFile &tuned, bool explain)
      : options(options), tuned(tuned), explain(explain) {}

  LogicalResult plan(const Siblings &siblings);

private:
  FailureOr<Choice> choose(Operation *op, const PlannerOptions &variant);
  bool allowsAnyAlignment(Operation *op) const;
  bool isNeedless(Operation *op, const Variant &variant, int64_t fewestRows,
                  PlanAttr next) const;
  FailureOr<SmallVector<Variant, 0>> chooseVariants(const Siblings &siblings);

  const PlannerOptions &options;
  const TuningFile &tuned;
  bool explain;
  /// By tuning key. Models repeat their layers.
  llvm::StringMap<PlanAttr> known;
};
} // namespace

FailureOr<Choice> Planner::choose(Operation *op,
                                  const PlannerOptions &variant) {
  TuningKey key = getTuningKey(op, variant);
  const TunedPlan *winner = tuned.lookup(key);
  // The cost model does not look at the epilogue's ops, nor the key at these.
  Problem problem = Problem::get(op);
  std::string name = winner ? key.getText() : key.problem;
  for (bool trait : {problem.a.straddlesSectors, problem.b.straddlesSectors,
                     problem.isEvenAlongM, problem.isEvenAlongN})
    name += trait ? '1' : '0';
  PlanAttr &plan = known[name];
  StringRef source = "the cost model";
  if (plan && !explain)
    return Choice{plan, source};
  FailureOr<Request> request = getRequest(op, variant);
  if (failed(request))
    return failure();

  if (isComplete(request->problem, request->pins)) {
    source = "pinned";
    plan = request->pins;
  } else if (winner) {
    source = "the tuning file";
    plan = parsePlanFields(winner->fields, op->getLoc());
    if (!plan)
      return failure();
  } else if (!plan) {
    FailureOr<SmallVector<Candidate>> ranked = rankPlans(op, variant, 1);
    if (failed(ranked))
      return failure();
    plan = ranked->front().plan;
  }
  if (Violation violation = isComplete(request->problem, plan)
                                ? checkPlan(request->problem, plan)
                                : "it is not complete")
    return op->emitOpError()
           << "has an illegal plan (" << source << "): " << *violation;
  // A tuning file may come from a larger GPU.
  if (std::optional<Plan> whole = Plan::get(plan);
      whole && !isa<ReduceOp>(op) &&
      whole->getClusterBlocks() > variant.maxClusterSize) {
    auto fitted = fitClusters(*request, {*whole, {}}, variant.maxClusterSize);
    if (!fitted)
      return op->emitOpError()
             << "cannot take its plan from " << source << ": "
             << describeUnfitClusters(*whole, variant.maxClusterSize);
    if (fitted->plan.getClusterBlocks() != whole->getClusterBlocks())
      plan = fitted->plan.getAttr(op->getContext());
  }
  return Choice{plan, source};
}

/// Pins such as `main_loop = wgmma` leave no plan that assumes nothing. Then
/// the launch checks the alignment.
bool Planner::allowsAnyAlignment(Operation *op) const {
  PlannerOptions variant = options;
  variant.provenAlignment = true;
  FailureOr<Request> request = getRequest(op, variant);
  std::string violation;
  return isa<ReduceOp>(op) ||
         request->pins == PlanAttr::getOpen(op->getContext()) ||
         !searchPlans(*request, 1, violation).empty();
}

/// Each variant is a kernel to compile, so it must gain something over `next`.
bool Planner::isNeedless(Operation *op, const Variant &variant,
                         int64_t fewestRows, PlanAttr next) const {
  constexpr double kLeastGain = 1.02;
  if (variant.plan == next)
    return true;
  if (!variant.mostRows || isa<ReduceOp>(op) ||
      tuned.lookup(getTuningKey(op, variant.options)))
    return false;
  FailureOr<Request> request = getRequest(op, variant.options);
  auto estimate = [&](PlanAttr plan) {
    return request->model.estimate(request->expected, *Plan::get(plan))
        .getTotal();
  };
  // A tile that is too tall costs most where the fewest rows fill it.
  return llvm::all_of(
      std::array{fewestRows, *variant.mostRows}, [&](int64_t rows) {
        request->expected.m = rows;
        return estimate(next) < kLeastGain * estimate(variant.plan);
      });
}

FailureOr<SmallVector<Variant, 0>>
Planner::chooseVariants(const Siblings &siblings) {
  Operation *op = siblings.front();
  Problem problem = Problem::get(op);
  bool isUnsure = llvm::any_of(
      std::array{problem.a, problem.b, problem.d}, [](Storage storage) {
        return storage.provenAlignment < storage.possibleAlignment;
      });
  // Only a memref can be asked for its strides.
  bool canAsk = op->getNumResults() == 0;

  SmallVector<Variant, 0> variants;
  auto add = [&](std::optional<int64_t> mostRows, bool proven) {
    PlannerOptions variant = getOptionsFor(siblings, options);
    variant.expectedM = mostRows;
    variant.provenAlignment = proven;
    if (!mostRows && (!proven || !canAsk))
      variant.expectedM = kManyRows;
    FailureOr<Choice> choice = choose(op, variant);
    if (failed(choice))
      return false;
    variants.push_back({*choice, mostRows, isUnsure && !proven, variant});
    return true;
  };

  bool proven = isUnsure && !canAsk;
  if (ShapedType::isDynamic(problem.m))
    for (int64_t mostRows : kRowBounds)
      if (!add(mostRows, proven))
        return failure();
  if (!add(std::nullopt, proven) ||
      (isUnsure && canAsk && allowsAnyAlignment(op) &&
       !add(std::nullopt, true)))
    return failure();
  for (size_t next = variants.size() - 1; next > 0; --next) {
    int64_t served = next > 1 ? variants[next - 2].mostRows.value_or(0) : 0;
    if (isNeedless(op, variants[next - 1], served + 1, variants[next].plan))
      variants.erase(&variants[next - 1]);
  }
  return variants;
}

static void explainVariants(Operation *op, ArrayRef<Variant> variants) {
  int64_t fewestRows = 0;
  for (const Variant &variant : variants) {
    FailureOr<Request> request = getRequest(op, variant.options);
    InFlightDiagnostic remark = emitRemark(op->getLoc());
    remark << explainPlan(*request, variant.plan, variant.source);
    if (variants.front().needsAlignment && !variant.needsAlignment) {
      remark << "\n  serves:    all that the plans above do not";
    } else if (ShapedType::isDynamic(request->problem.m)) {
      remark << "\n  serves:    M from " << fewestRows;
      if (variant.mostRows) {
        remark << " to " << *variant.mostRows;
        fewestRows = *variant.mostRows + 1;
      }
    }
  }
}

static Value buildGuard(ImplicitLocOpBuilder &b, const Siblings &siblings,
                        const Variant &variant) {
  Value guard = arith::ConstantIntOp::create(b, 1, 1);
  auto require = [&](Value condition) {
    if (condition)
      guard = b.createOrFold<arith::AndIOp>(condition, guard);
  };
  auto requireAligned = [&](const Access &access,
                            std::optional<int64_t> width) {
    require(
        access.getUnshared().createIsAligned(b, b.getLoc(), width.value_or(1)));
  };
  PlanAttr plan = variant.plan;
  for (Operation *op : siblings) {
    SmallVector<Access> accesses = cast<IndexedOpInterface>(op).getAccesses();
    if (variant.mostRows && op == siblings.front()) {
      Value m = getValueOrCreateConstantIndexOp(
          b, b.getLoc(), createSize(b, b.getLoc(), accesses, Dim::M));
      require(arith::CmpIOp::create(
          b, arith::CmpIPredicate::ule, m,
          arith::ConstantIndexOp::create(b, *variant.mostRows)));
    }
    if (!variant.needsAlignment)
      continue;
    SmallVector<Access> factors(ArrayRef(accesses).take_front(2));
    if (Problem problem = Problem::get(op); problem.sums > 1)
      factors.push_back(accesses[problem.secondB]);
    for (auto [index, factor] : llvm::enumerate(factors))
      requireAligned(factor,
                     index ? plan.getAlignmentB() : plan.getAlignmentA());
    requireAligned(accesses.back(),
                   std::max(plan.getAlignmentD(), plan.getReduceWidth()));
    if (std::optional<Plan> whole = Plan::get(plan);
        whole && whole->pipeline.isTma())
      for (const Access &factor : factors)
        require(factor.createSuitsTma(b, b.getLoc()));
  }
  return guard;
}

LogicalResult Planner::plan(const Siblings &siblings) {
  FailureOr<SmallVector<Variant, 0>> variants = chooseVariants(siblings);
  if (failed(variants))
    return failure();

  if (explain)
    explainVariants(siblings.front(), *variants);

  // Each variant takes copies of the ops, which themselves sink to the last
  // branch. Only an op without siblings has results.
  Operation *first = siblings.front();
  for (const Variant &variant : ArrayRef(*variants).drop_back()) {
    ImplicitLocOpBuilder b(first->getLoc(), first);
    auto branch = scf::IfOp::create(
        b, first->getResultTypes(), buildGuard(b, siblings, variant),
        /*addThenBlock=*/true, /*addElseBlock=*/true);
    first->replaceAllUsesWith(branch);
    b.setInsertionPointToStart(branch.thenBlock());
    Siblings copies;
    for (Operation *op : siblings)
      copies.push_back(b.clone(*op));
    setPlan(copies, variant.plan);
    scf::YieldOp::create(b, copies.front()->getResults());
    b.setInsertionPointToStart(branch.elseBlock());
    auto yield = scf::YieldOp::create(b, first->getResults());
    for (Operation *op : siblings)
      op->moveBefore(yield);
  }
  setPlan(siblings, variants->back().plan);
  return success();
}

namespace {
struct PlanPass : mlir::splitk::impl::SplitKPlanBase<PlanPass> {
  using Base::Base;

  LogicalResult run() {
    Location loc = getOperation()->getLoc();
    PlannerOptions options;
    options.batchInvariant = batchInvariant;
    options.chip = lookupChip(chip);
    if (!options.chip)
      return emitError(loc) << describeUnknownChip(chip);
    if (maxClusterSize > kMaxClusterSize)
      return emitError(loc)
             << "the maximum cluster size must be from 0 to " << kMaxClusterSize
             << ", but is " << maxClusterSize.getValue();
    if (maxClusterSize)
      options.maxClusterSize = maxClusterSize;
    options.pins = parsePlanFields(pins, loc);
    if (!options.pins)
      return failure();
    llvm::Expected<TuningFile> tuned =
        tuningFile.empty() ? TuningFile() : TuningFile::read(tuningFile);
    if (!tuned)
      return emitError(loc) << toString(tuned.takeError());
    if (llvm::Error error = Gpu::parse(gpu).moveInto(options.gpu))
      return emitError(loc) << toString(std::move(error));
    llvm::Expected<CostConstants> constants = getConstants(*tuned, options);
    if (!constants)
      return emitError(loc) << toString(constants.takeError());
    options.constants = &*constants;

    Planner planner(options, *tuned, explain);
    return success(llvm::all_of(chooseLaunches(getOperation(), options),
                                [&](const Siblings &siblings) {
                                  return !::splitk::isInterrupted() &&
                                         succeeded(planner.plan(siblings));
                                }));
  }

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }
};
} // namespace
