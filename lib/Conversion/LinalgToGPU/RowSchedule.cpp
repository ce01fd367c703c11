//===- RowSchedule.cpp - How threads share a row program ------------------===//

#include "RowSchedule.h"

#include "Launch.h"

#include "splitk/Builder/Int.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/Dialect.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

using Use = RowProgram::Use;

/// A program with fewer threads than this leaves a GPU idle, so each does less.
static constexpr int64_t kFewThreads = 8192;

/// Whether `value`, in the body of `op`, may change along `loop`.
static bool varies(Value value, linalg::LinalgOp op, unsigned loop) {
  SetVector<Value> sources(llvm::from_range, ValueRange(value));
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    if (source.getParentBlock() != op.getBlock())
      continue;
    if (auto argument = dyn_cast<BlockArgument>(source)) {
      OpOperand *operand = op.getMatchingOpOperand(argument);
      if (op.isDpsInit(operand) ||
          op.getMatchingIndexingMap(operand).isFunctionOfDim(loop))
        return true;
      continue;
    }
    Operation *producer = source.getDefiningOp();
    if (auto index = dyn_cast<linalg::IndexOp>(producer);
        index && index.getDim() == loop)
      return true;
    sources.insert_range(producer->getOperands());
  }
  return false;
}

/// The one axis of a buffer that a run moves along, element by element.
static std::optional<unsigned> findRunAxis(const RowProgram &program,
                                           const Use &use) {
  std::optional<unsigned> loop = program.getRunLoop(*use.step), found;
  if (!loop)
    return std::nullopt;
  linalg::LinalgOp op = use.step->op;
  if (auto load = dyn_cast<memref::LoadOp>(use.operand->getOwner())) {
    for (auto [axis, value] : llvm::enumerate(load.getIndices())) {
      if (!varies(value, op, *loop))
        continue;
      if (found || !value.getDefiningOp<linalg::IndexOp>())
        return std::nullopt;
      found = axis;
    }
    return isStorable(load.getType()) ? found : std::nullopt;
  }
  for (auto [axis, index] :
       llvm::enumerate(op.getMatchingIndexingMap(use.operand).getResults())) {
    if (!index.isFunctionOfDim(*loop))
      continue;
    if (found || !isa<AffineDimExpr>(index))
      return std::nullopt;
    found = axis;
  }
  return found;
}

void RowSchedule::chooseRunLength(const RowProgram &program, bool isHopeful) {
  runLength = kChunkLength;
  int64_t rows = program.rows.getStatic();
  if (runsAcrossRows) {
    // Two accesses for one run would each use half of every sector.
    int64_t bits = 8;
    for (const Use *use : program.getAccesses())
      if (findRunAxis(program, *use) &&
          (program.columns == Extent() ||
           (use->step->reduces() && use->level != Level::Row)))
        bits = std::max(bits, use->getElementBits());
    runLength = kMaxAccessBytes * 8 / bits;
    if (program.columns != Extent())
      runLength = std::min(runLength, kChunkLength);
    while (lanes == 1 && ShapedType::isStatic(rows) && runLength > 2 &&
           rows / runLength < kFewThreads)
      runLength /= 2;
  }

  SmallVector<std::pair<const RowStage *, unsigned>> dynamicLoops;
  for (const RowProgram::Step &step : program.steps) {
    std::optional<unsigned> loop = program.getRunLoop(step);
    if (loop && ShapedType::isStatic(step.sizes[*loop]))
      runLength = std::gcd(runLength, step.sizes[*loop]);
    else if (loop && isHopeful)
      dynamicLoops.emplace_back(&step, *loop);
    else if (loop || runsAcrossRows)
      runLength = 1;
  }
  if (runLength > 1)
    for (auto [stage, loop] : dynamicLoops)
      hopes.push_back(
          {[=](ImplicitLocOpBuilder &b) { return stage->createSize(b, loop); },
           runLength});

  if (program.columns == Extent() &&
      (ShapedType::isDynamic(rows) || rows >= kFewThreads * 4 * kChunkLength))
    rowRuns = std::max<int64_t>(1, kChunkLength / runLength);
}

void RowSchedule::chooseWidth(const RowProgram &program, const Use &use,
                              bool isHopeful) {
  Value buffer = use.getBuffer();
  auto type = cast<MemRefType>(buffer.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  std::optional<unsigned> runAxis = findRunAxis(program, use);
  if (!runAxis || strides[*runAxis] != 1 || !hasKnownOrigin(buffer))
    return;

  int64_t width =
      std::gcd(runLength, std::max<int64_t>(1, getBufferAlignment(buffer) * 8 /
                                                   use.getElementBits()));
  // These index the results of `memref.extract_strided_metadata`.
  SmallVector<unsigned> unknown;
  auto require = [&](int64_t number, unsigned result) {
    if (ShapedType::isStatic(number))
      width = std::gcd(width, number);
    else if (isHopeful)
      unknown.push_back(result);
    else
      width = 1;
  };
  require(offset, 1);
  int64_t packed = 1;
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
    // A row-major stride is a multiple of the static sizes inside it.
    if (axis != *runAxis && type.getDimSize(axis) != 1 &&
        (!type.getLayout().isIdentity() || packed % width))
      require(strides[axis], 2 + type.getRank() + axis);
    if (!type.isDynamicDim(axis))
      packed = packed * (type.getDimSize(axis) % kMaxAlignment) % kMaxAlignment;
  }
  if (width == 1)
    return;
  widths[&use] = width;
  for (unsigned result : unknown)
    hopes.push_back({[=](ImplicitLocOpBuilder &b) {
                       return memref::ExtractStridedMetadataOp::create(b,
                                                                       buffer)
                           ->getResult(result);
                     },
                     width});
}

/// A row stays in registers if they have room, and the code stays short.
void RowSchedule::chooseHeldChunks(const RowProgram &program) {
  constexpr int64_t kMostElements = 64, kMostLoaded = 128, kMostOps = 4096;
  int64_t loaded = 0, ops = 0;
  for (const Use &use : program.uses)
    loaded += use.isLoaded && use.level == Level::Element;
  for (const RowProgram::Step &step : program.steps)
    if (step.level == Level::Element)
      ops += std::ssize(step.op.getBlock()->getOperations());
  auto fits = [&](int64_t chunks) {
    int64_t elements = chunks * kChunkLength * getRunRows();
    return chunks == 1 ||
           (elements <= kMostElements * (lanes == 1 ? 2 : 1) &&
            elements * loaded <= kMostLoaded && elements * ops <= kMostOps);
  };

  int64_t columns = program.columns.getStatic();
  holdsRow = ShapedType::isStatic(columns);
  if (holdsRow) {
    heldChunks = llvm::divideCeilSigned(columns, lanes * kChunkLength);
    holdsRow = heldChunks <= kMostElements && fits(heldChunks);
  }
  if (holdsRow)
    return;
  heldChunks = ShapedType::isStatic(columns) && !runsAcrossRows ? 4 : 2;
  while (!fits(heldChunks))
    heldChunks /= 2;
}

RowSchedule::RowSchedule(const RowProgram &program, bool isHopeful)
    : runsAcrossRows(program.runsAcrossRows),
      lanes(countLanes(program.columns.getStatic())),
      rowThreads(std::max<int64_t>(1, kPlainThreads / lanes)) {
  // Neighbouring threads read whole sectors together.
  if (runsAcrossRows)
    rowThreads =
        std::max(rowThreads, std::min<int64_t>(4, kMaxThreads / lanes));
  chooseRunLength(program, isHopeful);
  for (const Use *use : program.getAccesses())
    chooseWidth(program, *use, isHopeful);
  chooseHeldChunks(program);
}

Value RowSchedule::createGuard(ImplicitLocOpBuilder &b) const {
  if (hopes.empty())
    return nullptr;
  Int guard(b, b.getI1Type(), 1);
  for (const Hope &hope : hopes)
    guard =
        (Int(b, hope.createValue(b)) & (hope.divisor - 1)).equals(0) & guard;
  return guard;
}
