//===- WgmmaOps.cpp - Checking and lowering wgmma -------------------------===//

#include "Wgmma.h"
#include "splitk/Builder/Words.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

/// The columns of a shared factor that each warpgroup takes.
static int64_t getOwnDepth(AsyncMmaOp op) {
  return op.getB().getType().getColumns() >>
         llvm::popcount(op.getType().getLayout().warps.getFreeBits());
}

/// The others belong to the columns by which an uneven tile is padded.
static size_t getUsedRegisters(MmaAttr mma) { return mma.getShape().n / 2; }

namespace {
/// The matrix descriptors of one warpgroup's part of a shared tile. They count
/// in 16 bytes, and the hardware applies the swizzle to each address.
class Descriptors {
public:
  Descriptors(KernelBuilder &b, AsyncMmaOp op, bool isB, Value buffer)
      : b(b),
        boxes(cast<SharedType>(op->getOperand(isB).getType()).getBoxes()) {
    constexpr int64_t kAddressBits = 0x3ffff;
    LinearMap groups =
        getFactorLayout(op.getType().getLayout(), kScalarInstruction, isB,
                        getOwnDepth(op), boxes.elementBits)
            .warps.dropFront(llvm::Log2_64(kWarpgroupWarps));
    for (unsigned bit : llvm::seq(groups.getNumBits()))
      groups[bit] = getBytes(groups[bit]);
    Int address = b.wrap(LLVM::PtrToIntOp::create(b, b.getI32Type(),
                                                  b.address(buffer, b.i32(0))));
    start = ((address & kAddressBits) +
             b.apply(groups, b.warp() / kWarpgroupWarps)) >>
            4;
  }

  bool isTransposed() const { return boxes.transposed; }

  Value at(int64_t k) const {
    int64_t toNextBox = boxes.transposed ? boxes.getBytesEach() / 16 : 1;
    int64_t toNextEightLines = 8 * boxes.getSwizzleBytes() / 16;
    uint32_t swizzle = 8 - llvm::Log2_64(boxes.getSwizzleBytes());
    // The halves are joined as a vector, so that LLVM does no 64-bit arithmetic
    // on them: ptxas 13.0 can drop the high half of such a sum.
    Values halves = {
        start + (getBytes(k) / 16 + (toNextBox << 16)),
        b.i32(static_cast<int32_t>(toNextEightLines | swizzle << 30))};
    return LLVM::BitcastOp::create(
        b, b.getI64Type(),
        vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                       halves));
  }

private:
  int64_t getBytes(uint32_t position) const {
    return boxes.getUnswizzledOffset(position) * boxes.elementBits / 8;
  }

  KernelBuilder &b;
  Boxes boxes;
  Int start;
};

/// One instruction, but for its A.
struct Instruction {
  AsyncMmaOp op;
  Value descriptorB;
  bool transposesB;
  ValueRange sums;
  bool keepsSums;
};
} // namespace

static Values emitFromShared(KernelBuilder &b, Instruction instruction,
                             Value descriptorA, bool transposesA) {
  Arithmetic arithmetic = instruction.op.getArithmetic();
  auto getType = [&](StringRef name) {
    return b.getAttr<NVVM::WGMMATypesAttr>(*NVVM::symbolizeWGMMATypes(name));
  };
  auto getLayout = [&](bool isRow) {
    return b.getAttr<NVVM::MMALayoutAttr>(isRow ? NVVM::MMALayout::row
                                                : NVVM::MMALayout::col);
  };
  Value sums = LLVM::PoisonOp::create(b, getStructOf(instruction.sums));
  for (auto [index, value] : llvm::enumerate(instruction.sums))
    sums = LLVM::InsertValueOp::create(b, sums, value, index);

  auto [m, n, k] = instruction.op.getMma().getShape();
  auto [nameA, nameB] = getPtxNames(arithmetic);
  auto unscaled = b.getAttr<NVVM::WGMMAScaleInAttr>(NVVM::WGMMAScaleIn::one);
  NVVM::MMAIntOverflowAttr overflow;
  if (arithmetic.has(GemmFlags::Saturate))
    overflow =
        b.getAttr<NVVM::MMAIntOverflowAttr>(NVVM::MMAIntOverflow::satfinite);
  return fromStruct(
      b, NVVM::WgmmaMmaAsyncOp::create(
             b, sums.getType(), sums, descriptorA, instruction.descriptorB,
             b.getAttr<NVVM::MMAShapeAttr>(m, n, k), getType(nameA),
             getType(nameB), getType(getPtxName(arithmetic.sum)),
             b.getAttr<NVVM::WGMMAScaleOutAttr>(
                 instruction.keepsSums ? NVVM::WGMMAScaleOut::one
                                       : NVVM::WGMMAScaleOut::zero),
             unscaled, unscaled, getLayout(!transposesA),
             getLayout(instruction.transposesB), overflow));
}

/// NVVM has only the form with two descriptors.
static Values emitFromRegisters(KernelBuilder &b, Instruction instruction,
                                ValueRange a) {
  Arithmetic arithmetic = instruction.op.getArithmetic();
  size_t count = instruction.sums.size();
  auto list = [](size_t first, size_t size) {
    return llvm::join(
        llvm::map_range(llvm::seq(first, first + size),
                        [](size_t n) { return "$" + std::to_string(n); }),
        ", ");
  };
  auto [m, n, k] = instruction.op.getMma().getShape();
  auto [nameA, nameB] = getPtxNames(arithmetic);
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m{0}n{1}k{2}{3}.{4}.{5}.{6} {{{7}}, "
      "{{{8}}, "
      "${9}, {10}",
      m, n, k, arithmetic.has(GemmFlags::Saturate) ? ".satfinite" : "",
      getPtxName(arithmetic.sum), nameA, nameB, list(0, count),
      list(2 * count, a.size()), 2 * count + a.size(), +instruction.keepsSums);
  if (arithmetic.sum.isF32())
    text += ", 1, 1";
  if (arithmetic.a.isFloat(16))
    text += instruction.transposesB ? ", 1" : ", 0";

  SmallVector<std::string> constraints(count,
                                       arithmetic.sum.isF32() ? "=f" : "=r");
  for (size_t tied = 0; tied < count; ++tied)
    constraints.push_back(std::to_string(tied));
  constraints.append(a.size(), "r");
  constraints.push_back("l");
  Values operands = instruction.sums;
  llvm::append_range(operands, a);
  operands.push_back(instruction.descriptorB);
  return fromStruct(b, b.inlinePtx(getStructOf(instruction.sums), text + ";",
                                   llvm::join(constraints, ","), operands));
}

namespace {
struct WgmmaOps final : AsyncMmaOps {
  LogicalResult verify(AsyncMmaOp op) const override;

  Violation checkChip(const Chip &chip) const override {
    if (!chip.hasWgmma)
      return llvm::formatv("{0} has no wgmma, which takes sm_90a", chip.name);
    return std::nullopt;
  }

  Values lower(KernelBuilder &b, AsyncMmaOp op, ValueRange a, Value factorB,
               ValueRange sum) const override;

  Values lower(KernelBuilder &b, MmaWaitOp op, ValueRange sum) const override {
    NVVM::WgmmaWaitGroupSyncOp::create(b, op.getPending());
    if (op.getPending())
      return sum;
    // LLVM takes the sums to be ready when the wgmma is issued. Passing them
    // through an empty instruction keeps their uses below the wait.
    Values ready = sum;
    for (Value &word :
         MutableArrayRef(ready).take_front(getUsedRegisters(op.getMma())))
      word = b.launder(word);
    return ready;
  }
};
} // namespace

static LogicalResult verifyFactor(AsyncMmaOp op, unsigned index) {
  TileType sum = op.getType();
  TileShape shape = op.getMma().getShape();
  Type type = op->getOperand(index).getType();
  auto complain = [&] {
    return op.emitOpError()
           << "needs " << (index ? "b" : "a") << ", which is " << type << ", ";
  };
  if (!op.getMma().getFamily()->readsSharedMemory(index)) {
    auto tile = dyn_cast<TileType>(type);
    if (!tile ||
        tile.getLayout() !=
            getFactorLayout(sum.getLayout(), getWarpShape(shape),
                            /*isB=*/false, op.getDepth(), 256 / shape.k))
      return complain() << "in registers that go with its sums and depth";
    return success();
  }
  auto tile = dyn_cast<SharedType>(type);
  int64_t rows = index ? sum.getColumns() : sum.getRows();
  int64_t columns = op.getB().getType().getColumns();
  if (index && isUnevenExtent(shape.n))
    rows = tile && tile.getTransposed() ? std::max(tile.getRows(), shape.n)
                                        : shape.n;
  if (!tile || !tile.getBoxed() || tile.getRows() != rows ||
      tile.getColumns() != columns)
    return complain() << "as a shared tile of " << rows << "x" << columns
                      << " with a swizzle";
  if (tile.getTransposed() &&
      (shape.k != 16 ||
       getPaddedExtent(index ? shape.n : shape.m) < tile.getBoxes().getWidth()))
    return complain() << "in 16 bits and whole boxes to transpose it";
  return success();
}

LogicalResult WgmmaOps::verify(AsyncMmaOp op) const {
  Arithmetic arithmetic = op.getArithmetic();
  TileShape shape = op.getMma().getShape();
  if (!hasWgmma(arithmetic) || arithmetic.has(GemmFlags::ShuffledB) ||
      shape != getWgmmaShape(shape.n, arithmetic.a))
    return op.emitOpError()
           << "has no " << op.getMma() << " for " << arithmetic.describe();

  const TileLayout &sums = op.getType().getLayout();
  TileLayout needed = getWgmmaSumLayout();
  needed.registers +=
      LinearMap::strided(getPaddedExtent(shape.n) / 8, 8 * kColumn);
  if (sums.registers != needed.registers || sums.lanes != needed.lanes ||
      sums.warps.getBases().take_front(2) != needed.warps.getBases())
    return op.emitOpError()
           << "needs sums in the layout of its instruction, got "
           << op.getType();

  if (isUnevenExtent(shape.n) &&
      (sums.warps.getFreeBits() ||
       op.getType().getColumns() != getPaddedExtent(shape.n)))
    return op.emitOpError()
           << "needs one warpgroup along N and K for " << op.getMma();

  uint64_t first = op.getFirst(), depth = op.getDepth(), own = getOwnDepth(op);
  if (!llvm::isPowerOf2_64(depth) || depth % shape.k || first % depth ||
      depth > own || first >= own)
    return op.emitOpError()
           << "needs a depth that is a power of two from " << shape.k << " to "
           << own << ", and starts at a multiple of it below " << own
           << "; got " << depth << " from " << first;
  return success(succeeded(verifyFactor(op, 0)) &&
                 succeeded(verifyFactor(op, 1)));
}

Values WgmmaOps::lower(KernelBuilder &b, AsyncMmaOp op, ValueRange a,
                       Value factorB, ValueRange sum) const {
  constexpr size_t kWordsOfA = 4;
  Descriptors columns(b, op, /*isB=*/true, factorB);
  std::optional<Descriptors> rows;
  Values words;
  if (isa<SharedType>(op.getA().getType()))
    rows.emplace(b, op, /*isB=*/false, a.front());
  else
    for (Value word : a)
      words.push_back(toRegister(b, word));
  Type element = op.getType().getElementType();
  size_t used = getUsedRegisters(op.getMma());
  Values sums = sum.empty() ? Values(used, LLVM::PoisonOp::create(b, element))
                            : Values(sum.take_front(used));

  NVVM::WgmmaFenceAlignedOp::create(b);
  uint64_t each = op.getMma().getShape().k;
  for (uint64_t index = 0; index < op.getDepth() / each; ++index) {
    int64_t k = op.getFirst() + index * each;
    Instruction instruction = {op, columns.at(k), columns.isTransposed(), sums,
                               /*keepsSums=*/index > 0 || !sum.empty()};
    sums =
        rows ? emitFromShared(b, instruction, rows->at(k), rows->isTransposed())
             : emitFromRegisters(
                   b, instruction,
                   ValueRange(words).slice(index * kWordsOfA, kWordsOfA));
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(b);
  if (size_t all = op.getType().getNumRegisters(); used < all)
    sums.resize(all, b.zero(element));
  return sums;
}

const AsyncMmaOps &splitk::getWgmmaOps() {
  static const WgmmaOps ops;
  return ops;
}
