//===- RowMemory.cpp - A row kernel's loads and stores --------------------===//

#include "RowMemory.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

using Use = RowProgram::Use;

Memory RowMemory::getMemory(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return {b, StorageOp::create(b, getStorageType(type), buffer),
          type.getElementType()};
}

Int RowMemory::getOffset(Value buffer, ArrayRef<Int> indices) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, buffer);
  auto toInt = [&](OpFoldResult value) {
    return b.wrap(getValueOrCreateConstantIndexOp(b, b.getLoc(), value));
  };
  Int offset = toInt(metadata.getConstifiedMixedOffset());
  for (auto [index, stride] :
       llvm::zip_equal(indices, metadata.getConstifiedMixedStrides()))
    offset = index.toIndex() * toInt(stride) + offset;
  return offset;
}

Int RowMemory::getOffset(const Use &use, const RowRun &run, int64_t element) {
  // A packed buffer needs no divisions.
  if (use.level != Level::Neither &&
      cast<MemRefType>(use.getBuffer().getType()).getLayout().isIdentity()) {
    Int row = run.row.toIndex(), column = run.column.toIndex();
    Int &moving = schedule.runsAcrossRows ? row : column;
    moving = moving + element;
    return use.level == Level::Row
               ? row
               : row * b.wrap(points.sizes.columns) + column;
  }
  Values point =
      llvm::map_to_vector(points.getPoint(*use.step, run, element),
                          [](Int index) -> Value { return index.toIndex(); });
  SmallVector<Int> indices;
  for (AffineExpr index :
       use.step->op.getMatchingIndexingMap(use.operand).getResults())
    indices.push_back(
        b.wrap(affine::expandAffineExpr(b, b.getLoc(), index, point, {})));
  return getOffset(use.getBuffer(), indices);
}

Level splitk::getTileLevel(const Use &use) {
  return use.level == Level::Neither ? use.step->level : use.level;
}

void RowMemory::load(const Use &use, RowTile &tile) {
  if (isa<memref::LoadOp>(use.operand->getOwner()) ||
      tile.loaded.contains(&use))
    return;
  Memory memory = getMemory(use.getBuffer());
  int64_t width = schedule.getWidth(&use);
  std::optional<unsigned> loop = program.getRunLoop(*use.step);
  bool moves =
      loop &&
      use.step->op.getMatchingIndexingMap(use.operand).isFunctionOfDim(*loop);
  Values &values = tile.loaded[&use];
  for (const RowRun &run : tile.runs) {
    for (int64_t element = 0; element < tile.runLength; element += width) {
      if (element && !moves) {
        values.push_back(values.back());
        continue;
      }
      Int offset = getOffset(use, run, element);
      values.append(memory.unpack(
          memory.loadRawOrZero(offset, width, run.isInside), offset, width));
    }
  }
}

/// The loads that `step` depends on, at the points of `level`.
SetVector<const Use *> RowMemory::findLoads(const Step &step, Level level) {
  SmallPtrSet<const Step *, 8> needed = {&step};
  SetVector<const Use *> loads;
  for (const Use &use : llvm::reverse(program.uses)) {
    if (!needed.contains(use.step) || !use.reads || getTileLevel(use) != level)
      continue;
    if (use.producer)
      needed.insert(use.producer->step);
    else
      loads.insert(use.home);
  }
  return loads;
}

void RowMemory::loadFor(const Step &step, RowTile &tile) {
  for (const Use *use : findLoads(step, tile.level))
    load(*use, tile);
}

void RowMemory::loadHeld(RowTile &rows, std::optional<RowTile> &held) {
  SetVector<const Use *> urgent;
  if (held && schedule.lanes > 1)
    urgent =
        findLoads(*llvm::find_if(program.steps, std::mem_fn(&Step::reduces)),
                  Level::Element);
  for (const Use &use : program.uses)
    if (use.isLoaded && getTileLevel(use) == Level::Row)
      load(use, rows);
  if (!held)
    return;
  for (const Use &use : program.uses)
    if (use.isLoaded && getTileLevel(use) == Level::Element &&
        !urgent.contains(&use))
      load(use, *held);
  // Or ptxas starts these only when the others have come back.
  if (!urgent.empty() && !(rows.loaded.empty() && held->loaded.empty()))
    b.barrier();
  for (const Use *use : urgent)
    load(*use, *held);
}

void RowMemory::prefetchShared(const RowTile &held, Value block) {
  for (const Use &use : program.uses) {
    std::optional<Loops> loops = isa<linalg::LinalgOp>(use.operand->getOwner())
                                     ? use.step->getLoopsOf(*use.operand)
                                     : std::nullopt;
    if (!use.isLoaded || !loops || getTileLevel(use) != Level::Element ||
        !use.step->numRowLoops || !isReadOnlyInput(use.getBuffer()) ||
        ArrayRef(*loops) !=
            ArrayRef(use.step->loops).drop_front(*use.step->numRowLoops))
      continue;
    b.when(b.wrap(block).equals(0), [&] {
      for (size_t run = 0; run < held.runs.size();
           run += kChunkLength / held.runLength)
        getMemory(use.getBuffer()).prefetch(getOffset(use, held.runs[run], 0));
    });
  }
}

Values RowMemory::gather(Value buffer, ArrayRef<Int> indices, int64_t width) {
  Memory memory = getMemory(buffer);
  return memory.load(getOffset(buffer, indices), width);
}

void RowMemory::store(const Use &use, const RowRun &run,
                      ArrayRef<Value> values) {
  Memory memory = getMemory(use.getBuffer());
  int64_t width = schedule.getWidth(&use);
  for (int64_t element = 0; element < std::ssize(values); element += width)
    memory.store(getOffset(use, run, element), values.slice(element, width));
}
