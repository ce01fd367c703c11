//===- TileLayout.cpp - Which register holds which element ----------------===//

#include "splitk/Layout/TileLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace mlir::splitk {

static constexpr unsigned kHalfBits = 16;

/// The first `bits` input bits of `map`, with free bits where it has none.
static LinearMap takePadded(const LinearMap &map, unsigned bits) {
  llvm::SmallVector<uint32_t> bases(map.getBases());
  bases.resize(bits);
  return LinearMap(bases);
}

LinearMap byPosition(const LinearMap &rows, const LinearMap &columns) {
  return takePadded(columns, kHalfBits) + takePadded(rows, kHalfBits);
}

LinearMap permuteLowBits(const LinearMap &permutation, uint32_t unit) {
  LinearMap map = LinearMap::strided(int64_t{kRow} * kRow, 1);
  for (auto [bit, basis] : llvm::enumerate(permutation.getBases()))
    map[llvm::countr_zero(unit) + bit] = basis * unit;
  return map;
}

LinearMap getColumnsForRun(int64_t run) {
  return LinearMap{1} + LinearMap::strided(run / 2, 8) +
         LinearMap::strided(4, 2);
}

TileLayout TileLayout::deal(const LinearMap &positions, unsigned runBits,
                            unsigned warpBits) {
  LinearMap rest = positions;
  auto take = [&](unsigned bits) {
    LinearMap taken = takePadded(rest, bits);
    rest = rest.dropFront(std::min(bits, rest.getNumBits()));
    return taken;
  };
  TileLayout layout;
  layout.registers = take(std::min(runBits, rest.getNumBits()));
  layout.lanes = take(kLaneBits);
  layout.warps = take(warpBits);
  layout.registers += rest;
  return layout;
}

TileLayout TileLayout::then(const LinearMap &next) const {
  return {registers.then(next), lanes.then(next), warps.then(next),
          blocks.then(next)};
}

TileLayout TileLayout::transpose() const {
  return then(byPosition(LinearMap::strided(kRow, kColumn),
                         LinearMap::strided(kRow, kRow)));
}

TileLayout TileLayout::repeat(int64_t count) const {
  uint32_t all = (registers + getThreads() + blocks).getOutputBits();
  return {registers + LinearMap::strided(count, getColumn(all) + 1), lanes,
          warps, blocks};
}

TileLayout TileLayout::getFirstOf(int64_t count) const {
  unsigned bits = registers.getNumBits();
  return {registers.slice(0, bits - std::min(bits, llvm::Log2_64(count))),
          lanes, warps, blocks};
}

bool TileLayout::covers(int64_t rows, int64_t columns) const {
  LinearMap used = (registers + lanes + warps + blocks).compact();
  LinearMap needed =
      LinearMap::strided(rows, kRow) + LinearMap::strided(columns, kColumn);
  return !registers.getFreeBits() &&
         std::ranges::is_permutation(used.getBases(), needed.getBases());
}

llvm::hash_code hash_value(const TileLayout &layout) {
  return llvm::hash_combine(layout.registers, layout.lanes, layout.warps,
                            layout.blocks);
}

} // namespace mlir::splitk
