//===- SharedLayout.cpp - Where shared memory holds a tile ----------------===//

#include "splitk/Layout/SharedLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::splitk {

LinearMap getSwizzledOffsets(const LinearMap &order, unsigned elementBits,
                             const LinearMap &together) {
  LinearMap offsets = order.invert();
  uint32_t chunk = 128 / elementBits;

  // The three bits above a chunk pick its banks. Those that `together` does not
  // already vary are handed to its other bits, the highest first, which also
  // spreads the reads that take two chunks of each line.
  llvm::SmallVector<uint32_t, 3> banks = {chunk, 2 * chunk, 4 * chunk};
  for (uint32_t basis : together.getBases())
    llvm::erase(banks, offsets.apply(basis));
  for (uint32_t basis : together.getBases())
    if (offsets.apply(basis) >= 8 * chunk && !banks.empty())
      offsets[llvm::countr_zero(basis)] ^= banks.pop_back_val();
  return offsets;
}

int64_t Boxes::getUnswizzledOffset(uint32_t position) const {
  int64_t line = getRow(position), along = getColumn(position);
  if (transposed)
    std::swap(line, along);
  return (along / getWidth() * getLines() + line) * getWidth() +
         along % getWidth();
}

LinearMap Boxes::getOffsets() const {
  assert(exist() && "the hardware has no such swizzle");
  // The bits of an address that count 128 bytes flip those that count 16.
  uint32_t chunks = getWidth() - 128 / elementBits;
  if (isUnevenExtent(rows))
    return {};
  LinearMap inLine = LinearMap::strided(getWidth(), 1) +
                     LinearMap::strided(getCount(), getLines() * getWidth());
  LinearMap lines = LinearMap::strided(getLines(), getWidth());
  LinearMap offsets =
      transposed ? byPosition(inLine, lines) : byPosition(lines, inLine);
  for (unsigned bit = 0; bit < offsets.getNumBits(); ++bit)
    offsets[bit] ^= offsets[bit] / 8 & chunks;
  return offsets;
}

RingLayout::RingLayout(llvm::ArrayRef<Tile> tiles, int64_t stages,
                       bool hasBarriers) {
  // The widest swizzle repeats every 1024 bytes, and the banks every 128.
  int64_t widest = 128;
  for (const Tile &tile : tiles) {
    int64_t alignment = tile.isBoxed ? 1024 : 128;
    widest = std::max(widest, alignment);
    tileOffsets.push_back(llvm::alignTo(stageBytes, alignment));
    stageBytes = tileOffsets.back() + tile.bytes;
  }
  stageBytes = llvm::alignTo(stageBytes, widest);
  barrierOffset = stages * stageBytes;
  totalBytes = barrierOffset + (hasBarriers ? 2 * stages * kBarrierBytes : 0);
}

} // namespace mlir::splitk
