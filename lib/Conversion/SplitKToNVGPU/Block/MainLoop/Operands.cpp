//===- Operands.cpp - From a stage to registers ---------------------------===//

#include "Block/MainLoop/Operands.h"

#include "Block/MainLoop/RowReductions.h"
#include "splitk/Mma/Family.h"

using namespace mlir;
using namespace mlir::splitk;

Operands::Operands(KernelBuilder &b, MainLoopOp op, const Tiling &tiling,
                   const TileLayout &sums)
    : b(b), op(op), tiling(tiling), sums(sums),
      context{b, op, tiling, WorkItem::get(b, op.getItem()),
              IndexedOpInterface(op).getAccesses()} {
  for (Region &region : op.getFactorRegions())
    expandShorthands(region);
  RowReductions(context).emit();
  preamble = Value(b.i32(0)).getDefiningOp();
}

Values Operands::call(FactorRegion region, const Stage &stage, Spread spread,
                      int64_t first, unsigned sum, ValueRange period) {
  const Plan &plan = tiling.getPlan();
  spread.spreadWarps(sums, plan.mma.warp.k);
  CallSite site = {.spread = spread,
                   .origin = context.item.getOrigin(),
                   .first = first,
                   .tiles = stage.tiles,
                   .preamble = preamble};
  site.origin[Dim::K] = stage.k & -plan.block.k;
  if (stage.isRagged)
    site.limit = context.item.kEnd;
  return RegionCall(context, site)
      .run(region, op.getBody(region)->back(), sum, period);
}

Value Operands::getTile(const Stage &stage, Dim dim, unsigned sum) {
  return stage.tiles[dim == Dim::M ? 0 : op.getOwnOperands(sum).front()];
}

Value Operands::loadFactor(const Stage &stage, const OperandTile &factor,
                           int64_t first, int64_t depth, unsigned sum) {
  const Arithmetic &arithmetic = tiling.getProblem().arithmetic;
  Type element = factor.dim == Dim::M ? arithmetic.a : arithmetic.b;
  TileLayout positions = tiling.getFactorPositions(factor, sums, depth);
  const MmaPlan &plan = tiling.getPlan().mma;
  TileType fragments = TileType::get(
      element, plan.family->getFragmentLayout(plan, sums, factor.index, depth,
                                              element.getIntOrFloatBitWidth()));
  if (factor.isDecoded)
    return b.pack(fragments, call(getDecode(factor.dim), stage,
                                  {positions, factor.dim, Dim::K}, first, sum));
  Value loaded = LoadSharedOp::create(
      b, TileType::get(element, positions), getTile(stage, factor.dim, sum),
      first, factor.dim == Dim::N && arithmetic.has(GemmFlags::ShuffledB));
  return loaded.getType() == fragments ? loaded
                                       : b.pack(fragments, b.unpack(loaded));
}

Values Operands::fold(const Stage &stage, int64_t first, unsigned sum,
                      Value period) {
  Values elements = b.unpack(period);
  if (!tiling.getProblem().fold)
    return llvm::map_to_vector(elements, [&](Value element) {
      return b.convert(element, op.getAccumulatorType());
    });
  Spread spread(sums, tiling.getRowOperand().dim,
                tiling.getColumnOperand().dim);
  return call(FactorRegion::Fold, stage, spread, first, sum, elements);
}
