//===- RealignedCopy.cpp - Wide copies of lines that start anywhere -------===//

#include "Pipeline/RealignedCopy.h"

#include "Pipeline/ThreadCopy.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kChunkWords = kMaxAccessBytes / 4;
/// The chunks that a thread loads before it stores any.
static constexpr int64_t kBatchChunks = 4;

RealignedCopy::RealignedCopy(KernelBuilder &b, const Transfer &transfer,
                             RingOp ring, Int stage)
    : b(b), transfer(transfer), tile(this->transfer.op.getTile().getType()),
      access(this->transfer.op.getAccess()),
      width(this->transfer.op.getWidth()),
      elementBytes(kMaxAccessBytes / width),
      isAlongK(access.getContiguousDim() == Dim::K),
      shared(Memory::view(b, ring.getBuffer(), tile.getElementType())) {
  RingLayout layout = ring.getType().getLayout();
  auto getOffset = [&](unsigned index) {
    return stage * (layout.stageBytes / elementBytes) +
           layout.tileOffsets[index] / elementBytes;
  };
  tileOffset = getOffset(this->transfer.op.getTileIndex());
  headsOffset = getOffset(this->transfer.op.getHeadsIndex());

  LinearMap rows = LinearMap::strided(tile.getRows(), kRow);
  LinearMap columns = LinearMap::strided(tile.getColumns(), kColumn);
  LinearMap lines = isAlongK ? rows : columns;
  LinearMap chunks =
      (isAlongK ? columns : rows).dropFront(llvm::Log2_64(width));

  // A warp's lines are neighbours, which the swizzle spreads over the banks.
  LinearMap warps = LinearMap::strided(b.getKernel().threads / kLanes, 0);
  unsigned warpBits = std::min(warps.getNumBits(), lines.getNumBits());
  LinearMap own = lines.slice(0, lines.getNumBits() - warpBits);
  warps = lines.dropFront(own.getNumBits()) + warps.dropFront(warpBits);

  copies = TileLayout::deal(chunks + own, /*runBits=*/0, /*warpBits=*/0);
  run = chunks.slice(
      0, std::min(chunks.getNumBits(), copies.registers.getNumBits()));
  moves = TileLayout::deal(own + chunks.dropFront(run.getNumBits()),
                           /*runBits=*/0, /*warpBits=*/0);
  copies.warps = moves.warps = warps;
}

Int RealignedCopy::getPlaceInLine(Int position) const {
  return isAlongK ? position & kColumnBits : position / kRow;
}

/// Coordinates that differ by a multiple of `width` give the same head. To drop
/// those multiples lets LLVM share the result among lines and steps.
Int RealignedCopy::getHeadLength(Int first, uint32_t step) const {
  Point origin = transfer.origin;
  origin[Dim::K] = origin[Dim::K] % width;
  if (!origin.rowList)
    step &= (width - 1) * (kRow + kColumn);
  GlobalTile source(b, access, Dim::M, Dim::K, origin, first);
  Value pointer = source.getMemory().getPointer(source.getOffset(step));
  Int address = b.wrap(LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer));
  return (b.i32(0) - address) % kMaxAccessBytes / elementBytes;
}

Int RealignedCopy::getHeadChunk(Int first, uint32_t step) const {
  auto getLineIndex = [&](Int position) {
    return isAlongK ? position / kRow : position & kColumnBits;
  };
  return headsOffset +
         (getLineIndex(first) + getLineIndex(b.i32(step))) * width;
}

RealignedCopy::Line RealignedCopy::getLine(Int first, uint32_t step) const {
  GlobalTile source(b, access, Dim::M, Dim::K, transfer.origin, first);
  std::optional<Int> end = transfer.limit;
  Int exists = b.boolean(true);
  if (isAlongK) {
    exists = source.isInside(step, Dim::M, tile.getRows());
  } else {
    if (transfer.limit)
      exists = source.isBelow(step, Dim::K, *transfer.limit);
    end = b.wrap(getValueOrCreateConstantIndexOp(
                     b, b.getLoc(), access.createSize(b, b.getLoc(), Dim::M)))
              .toI32();
  }
  Int length = b.i32(isAlongK ? tile.getColumns() : tile.getRows());
  if (Int begin = transfer.origin[isAlongK ? Dim::K : Dim::M]; end)
    length = (end->max(begin) - begin).min(length);
  return {source.getOffset(step), getHeadLength(first, step),
          exists.select(length, 0)};
}

void RealignedCopy::copyChunks() {
  Int first = b.position(copies);
  GlobalOperand source(b, access);
  SwizzledIndex target(b, copies.getThreads().then(tile.getOffsets()),
                       tileOffset);
  for (int64_t index : llvm::seq(copies.registers.getSize())) {
    uint32_t step = copies.registers.apply(index);
    Line line = getLine(first, step);
    Int begin =
        getPlaceInLine(first) + line.headLength + getPlaceInLine(b.i32(step));
    startAsyncCopy(b, shared, target.at(tile.getOffsets().apply(step)),
                   source.getMemory(), line.offset + line.headLength.toIndex(),
                   width, (line.length.max(begin) - begin).min(width));
  }
}

void RealignedCopy::copyHead(Int first, uint32_t step) {
  GlobalOperand source(b, access);
  const Memory &global = source.getMemory();
  Line line = getLine(first, step);
  Int target = getHeadChunk(first, step);
  Int before = b.i32(width) - line.headLength;
  Int needed = line.headLength.min(line.length);
  Int chunk = line.offset - before.toIndex();

  // The chunk with the operand's first element may start outside its buffer.
  Int isCut = !needed.equals(0) &
              b.wrap(arith::CmpIOp::create(b, arith::CmpIPredicate::slt, chunk,
                                           source.getLeastOffset()));
  b.when(!isCut, [&] {
    startAsyncCopy(b, shared, target, global, chunk, width,
                   needed.equals(0).select(b.i32(0), before + needed));
  });
  b.when(isCut, [&] {
    b.loop(line.headLength, {}, [&](Int index, ValueRange) {
      b.keepLoopRolled();
      shared.storeRaw(target + before + index,
                      global.loadRawOrZero(line.offset + index.toIndex(), 1,
                                           index < needed));
      return Values();
    });
  });
}

void RealignedCopy::start(Int exists) {
  b.when(b.isFirstIn(copies.getThreads()) & exists, [&] { copyChunks(); });
  Int first = b.position(moves);
  Int hasHeads =
      b.isFirstIn(moves.getThreads()) & getPlaceInLine(first).equals(0);
  b.when(hasHeads & exists, [&] {
    for (int64_t index : llvm::seq(moves.registers.getSize()))
      copyHead(first, moves.registers.apply(index));
  });
}

/// Moves `words` up by `bytes`, which is less than a chunk, and returns all but
/// the first chunk. Registers cannot be indexed, so whole words move by
/// selects.
static Values moveUp(KernelBuilder &b, Values words, Int bytes) {
  for (int64_t distance : {2, 1}) {
    Int stays = (bytes & 4 * distance).equals(0);
    Values moved;
    for (auto [low, high] : llvm::zip(words, llvm::drop_begin(words, distance)))
      moved.push_back(stays.select(b.wrap(high), b.wrap(low)));
    words = std::move(moved);
  }
  Values moved;
  for (auto [low, high] : llvm::zip(words, llvm::drop_begin(words)))
    moved.push_back(LLVM::FshlOp::create(b, high, low, Value(bytes * 8)));
  return moved;
}

void RealignedCopy::realignRun(Int first, uint32_t step) {
  auto wordsType = VectorType::get(kChunkWords, b.getI32Type());
  Values words;
  auto load = [&](Int offset) {
    Value chunk =
        LLVM::BitcastOp::create(b, wordsType, shared.loadRaw(offset, width));
    llvm::append_range(words,
                       vector::ToElementsOp::create(b, chunk).getElements());
  };
  LinearMap offsets = tile.getOffsets();
  SwizzledIndex own(b, moves.getThreads().then(offsets), tileOffset);
  auto getChunk = [&](int64_t index) {
    return own.at(offsets.apply(step | run.apply(index)));
  };

  uint32_t unit = getUnit(access.getContiguousDim());
  Int previous = b.apply(offsets, first + step - width * unit) + tileOffset;
  load(getPlaceInLine(first).equals(0).select(getHeadChunk(first, step),
                                              previous));
  bool sharesLine = moves.lanes.getOutputBits() & kColumnBits * unit;
  Int bytes = getHeadLength(first, step) * elementBytes;
  int64_t batch = std::min(kBatchChunks, run.getSize());
  for (int64_t begin = 0; begin < run.getSize(); begin += batch) {
    for (int64_t index : llvm::seq(batch))
      load(getChunk(begin + index));
    // Another lane needs a run's last chunk as it has landed.
    if (!begin && (sharesLine || moves.lanes.getFreeBits()))
      b.syncWarp();
    Values moved = moveUp(b, words, bytes);
    b.when((b.thread() & moves.lanes.getFreeBits()).equals(0), [&] {
      for (int64_t index : llvm::seq(batch)) {
        Value chunk = vector::FromElementsOp::create(
            b, wordsType,
            ArrayRef(moved).slice(index * kChunkWords, kChunkWords));
        shared.storeRaw(
            getChunk(begin + index),
            LLVM::BitcastOp::create(b, shared.getRawType(width), chunk));
      }
    });
    words.erase(words.begin(), words.end() - kChunkWords);
  }
}

void RealignedCopy::realign() {
  Int first = b.position(moves);
  b.when((b.thread() / kLanes & moves.warps.getFreeBits()).equals(0), [&] {
    for (int64_t index : llvm::seq(moves.registers.getSize()))
      realignRun(first, moves.registers.apply(index));
  });
}
