//===- RowProgram.cpp - Linalg ops that share one kernel ------------------===//

#include "RowProgram.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace mlir::splitk;

Extent Extent::operator*(const Extent &other) const {
  Extent product = *this;
  // No buffer is so large that it matters what an overflow leaves.
  if (llvm::MulOverflow(factor, other.factor, product.factor))
    product.factor = INT64_MAX;
  product.unknowns.append(other.unknowns);
  llvm::sort(product.unknowns);
  return product;
}

int64_t RowProgram::Use::getElementBits() const {
  unsigned bits = getElementTypeOrSelf(getBuffer()).getIntOrFloatBitWidth();
  return bits == 1 ? 8 : bits;
}

/// The axis that a dynamic `axis` of `buffer` has its size from, through
/// reshapes that only add or drop axes of size 1 beside it.
static std::pair<Value, int64_t> traceAxis(Value buffer, int64_t axis) {
  auto findOnlyLong = [](MemRefType type, const ReassociationIndices &group) {
    auto some = llvm::filter_to_vector(
        group, [&](int64_t each) { return type.getDimSize(each) != 1; });
    return some.size() == 1 ? std::optional(some.front()) : std::nullopt;
  };
  if (auto expand = buffer.getDefiningOp<memref::ExpandShapeOp>())
    for (auto [source, group] :
         llvm::enumerate(expand.getReassociationIndices()))
      if (findOnlyLong(expand.getType(), group) == axis)
        return traceAxis(expand.getSrc(), static_cast<int64_t>(source));
  if (auto collapse = buffer.getDefiningOp<memref::CollapseShapeOp>())
    if (std::optional<int64_t> source = findOnlyLong(
            collapse.getSrcType(), collapse.getReassociationIndices()[axis]))
      return traceAxis(collapse.getSrc(), *source);
  if (auto cast = buffer.getDefiningOp<memref::CastOp>())
    return traceAxis(cast.getSource(), axis);
  return {buffer, axis};
}

namespace {
/// Knows which dynamic loops are equal, because the host asserts that each is
/// as long as its operands.
class LoopSizes {
public:
  explicit LoopSizes(ArrayRef<RowProgram::Step> steps) {
    for (const RowStage &stage : steps)
      for (OpOperand &operand : stage.op->getOpOperands())
        for (auto [axis, index] : llvm::enumerate(
                 stage.op.getMatchingIndexingMap(&operand).getResults()))
          if (auto loop = dyn_cast<AffineDimExpr>(index);
              loop && ShapedType::isDynamic(stage.sizes[loop.getPosition()])) {
            auto [buffer, source] =
                traceAxis(operand.get(), static_cast<int64_t>(axis));
            unsigned own = getNumber({stage.op, loop.getPosition()});
            classes.join(own, getNumber({buffer.getAsOpaquePointer(), source}));
          }
  }

  Extent get(const RowStage &stage, ArrayRef<unsigned> loops) {
    Extent product;
    for (unsigned loop : loops)
      product =
          product *
          (ShapedType::isStatic(stage.sizes[loop])
               ? Extent{stage.sizes[loop], {}}
               : Extent{1, {classes.findLeader(getNumber({stage.op, loop}))}});
    return product;
  }

private:
  /// A loop of an op, or an axis of a buffer.
  using Key = std::pair<const void *, int64_t>;

  unsigned getNumber(Key key) {
    unsigned number = numbers.try_emplace(key, numbers.size()).first->second;
    classes.grow(numbers.size());
    return number;
  }

  DenseMap<Key, unsigned> numbers;
  llvm::IntEqClasses classes;
};
} // namespace

LogicalResult RowProgram::placeSteps() {
  LoopSizes sizes(steps);
  auto reduction = llvm::find_if(steps, std::mem_fn(&RowStage::reduces));
  const RowStage &first = reduction == steps.end() ? steps.front() : *reduction;
  rows = sizes.get(first, first.getParallelLoops());
  columns = sizes.get(first, first.getReducedLoops());
  runsAcrossRows = !first.reduces() || first.readsAcrossRows();

  for (Step &step : steps) {
    if (sizes.get(step, step.getParallelLoops()) == rows) {
      step.numRowLoops = step.numParallel;
      if (!step.reduces())
        continue;
      if (sizes.get(step, step.getReducedLoops()) != columns ||
          step.readsAcrossRows() != runsAcrossRows)
        return failure();
    } else if (step.reduces() || runsAcrossRows ||
               sizes.get(step, step.loops) != rows * columns) {
      return failure();
    } else {
      for (unsigned count : llvm::seq<unsigned>(step.loops.size()))
        if (sizes.get(step, ArrayRef(step.loops).take_front(count)) == rows)
          step.numRowLoops = count;
    }
    step.level = Level::Element;
  }
  return success();
}

static Level getLevel(const RowProgram::Step &step, OpOperand &operand) {
  std::optional<Loops> loops = step.getLoopsOf(operand);
  if (loops == step.loops)
    return step.level;
  return loops && step.numRowLoops &&
                 ArrayRef(*loops) ==
                     ArrayRef(step.loops).take_front(*step.numRowLoops)
             ? Level::Row
             : Level::Neither;
}

void RowProgram::connectUses() {
  for (const Step &step : steps) {
    for (OpOperand &operand : step.op->getOpOperands()) {
      bool reads = step.op.payloadUsesValueFromOperand(&operand),
           writes = step.op.isDpsInit(&operand);
      if (isa<MemRefType>(operand.get().getType()) && (reads || writes))
        uses.push_back(
            {&operand, &step, getLevel(step, operand), reads, writes});
    }
    for (auto load : step.op.getBlock()->getOps<memref::LoadOp>())
      uses.push_back({&load.getMemrefMutable(), &step, Level::Neither,
                      /*reads=*/true, /*writes=*/false});
  }

  struct History {
    Use *first = nullptr, *lastWrite = nullptr;
  };
  DenseMap<std::pair<Value, Level>, History> histories;
  for (Use &use : uses) {
    History own;
    History &history =
        use.level == Level::Neither
            ? own
            : histories[{getUnreshaped(use.getBuffer()), use.level}];
    if (!history.first)
      history.first = &use;
    use.home = history.first;
    if (history.lastWrite && use.reads) {
      use.producer = history.lastWrite;
      history.lastWrite->isForwarded = true;
    }
    history.first->isLoaded |= use.reads && !use.producer;
    if (use.writes)
      history.lastWrite = &use;
  }
  // Only what is stored gets computed, and an assertion must be.
  bool asserts = llvm::any_of(steps, [](const Step &step) {
    return !step.op.getBlock()->getOps<cf::AssertOp>().empty();
  });
  for (History &history : llvm::make_second_range(histories))
    if (history.lastWrite)
      history.lastWrite->isStored =
          history.first->isLoaded ||
          (asserts && !history.lastWrite->isForwarded) ||
          isUsedElsewhere(getViewed(history.first->getBuffer()));
}

bool RowProgram::isUsedElsewhere(Value buffer) const {
  if (!getViewed(buffer).getDefiningOp<memref::AllocOp>())
    return true;
  return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    if (isa<ViewLikeOpInterface, memref::TransposeOp>(user))
      return isUsedElsewhere(user->getResult(0));
    return !isa<memref::DeallocOp, memref::DimOp>(user) &&
           llvm::none_of(steps, [&](const Step &step) {
             return step.op.getOperation() == user;
           });
  });
}

/// A launch checks that the buffers of one op are apart, but those of two ops
/// may share memory. So a write may meet only the buffers that its own op has.
bool RowProgram::keepsOrderOfAliases() const {
  auto isChecked = [&](const Use &write, const Use &other) {
    if (getViewed(write.getBuffer()) == getViewed(other.getBuffer()))
      return false;
    return other.step == write.step ||
           (other.step < write.step && !other.writes &&
            llvm::any_of(
                uses,
                [&](const Use &own) {
                  return own.step == write.step && own.home == other.home;
                }));
  };
  for (const Use &write :
       llvm::make_filter_range(uses, std::mem_fn(&Use::writes)))
    for (const Use &other : uses)
      if (other.home != write.home &&
          mayOverlap(write.getBuffer(), other.getBuffer()) &&
          !isChecked(write, other))
        return false;
  return true;
}

/// Leaves half of the parameters for what the bodies capture.
bool RowProgram::fitsInKernel() const {
  constexpr size_t kMostSteps = 48;
  int64_t words = 0, ops = 0;
  for (const Use &use : uses)
    if (use.home == &use)
      words += countDescriptorWords(
          cast<MemRefType>(use.getBuffer().getType()).getRank());
  for (const Step &step : steps)
    ops += std::ssize(step.op.getBlock()->getOperations());
  return steps.size() <= kMostSteps && 8 * words <= kMaxParameterBytes / 2 &&
         ops <= kMaxEpilogueOps;
}

std::unique_ptr<RowProgram> RowProgram::get(ArrayRef<RowStage> stages) {
  auto program = std::make_unique<RowProgram>();
  for (const RowStage &stage : stages)
    program->steps.push_back({stage});
  if (failed(program->placeSteps()))
    return nullptr;
  program->connectUses();
  if (stages.size() > 1 &&
      (!program->fitsInKernel() || !program->keepsOrderOfAliases()))
    return nullptr;
  return program;
}

const RowProgram::Use *RowProgram::findUse(OpOperand &operand) const {
  auto found = llvm::find_if(
      uses, [&](const Use &use) { return use.operand == &operand; });
  return found == uses.end() ? nullptr : &*found;
}

std::optional<unsigned> RowProgram::getRunLoop(const Step &step) const {
  ArrayRef<unsigned> loops = runsAcrossRows ? step.getParallelLoops()
                             : step.level == Level::Element
                                 ? ArrayRef(step.loops)
                                 : ArrayRef<unsigned>();
  return loops.empty() ? std::nullopt : std::optional(loops.back());
}

SmallVector<const RowProgram::Use *> RowProgram::getAccesses() const {
  SetVector<const Use *, SmallVector<const Use *>> accesses;
  for (const Use &use : uses)
    if (use.isLoaded || use.isStored)
      accesses.insert(use.home);
  return accesses.takeVector();
}
