//===- SharedLayout.h - Where shared memory holds a tile ------------------===//

#ifndef SPLITK_LAYOUT_SHAREDLAYOUT_H
#define SPLITK_LAYOUT_SHAREDLAYOUT_H

#include "splitk/Layout/TileLayout.h"

#include "llvm/ADT/bit.h"

namespace mlir::splitk {

/// Maps positions to offsets, in elements, for a tile in shared memory. `order`
/// lists the bits of a position from the one that moves least. The 16-byte
/// chunks are permuted so that positions which differ only in `together` share
/// no bank.
LinearMap getSwizzledOffsets(const LinearMap &order, unsigned elementBits,
                             const LinearMap &together);

/// Whether a tile may have `extent` although it is no power of two. It is then
/// the first part of a tile that has the next.
constexpr bool isUnevenExtent(int64_t extent) {
  return extent > 0 && extent < 256 && extent % 8 == 0 && extent & (extent - 1);
}
inline int64_t getPaddedExtent(int64_t extent) {
  return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(extent));
}

/// The layout that TMA writes and a matrix descriptor reads. The tile is cut
/// across its lines into boxes of up to 128 bytes, which follow each other.
struct Boxes {
  int64_t rows, columns;
  unsigned elementBits;
  /// Whether a line, which is contiguous, is a column and not a row.
  bool transposed;

  int64_t getLines() const { return transposed ? columns : rows; }
  int64_t getLineLength() const { return transposed ? rows : columns; }
  /// The elements of a line that one box takes.
  int64_t getWidth() const {
    return std::min<int64_t>(getLineLength(), 1024 / elementBits);
  }
  int64_t getSwizzleBytes() const { return getWidth() * elementBits / 8; }
  int64_t getCount() const { return getLineLength() / getWidth(); }
  int64_t getBytesEach() const { return getLines() * getSwizzleBytes(); }
  /// Whether each box holds whole periods of a swizzle that the hardware has.
  bool exist() const {
    return elementBits >= 8 && getSwizzleBytes() >= 32 && getLines() >= 8 &&
           !isUnevenExtent(getWidth()) && getLineLength() % getWidth() == 0;
  }

  /// In elements.
  int64_t getUnswizzledOffset(uint32_t position) const;
  /// From a position to its offset. It is empty for uneven rows, which only TMA
  /// and matrix descriptors can address.
  LinearMap getOffsets() const;
};

/// Where the parts of a ring of stages lie, in bytes.
struct RingLayout {
  static constexpr int64_t kBarrierBytes = 8;

  struct Tile {
    int64_t bytes;
    bool isBoxed;
  };

  /// A stage holds each of `tiles`. Two barriers for each stage may follow the
  /// last.
  RingLayout(llvm::ArrayRef<Tile> tiles, int64_t stages, bool hasBarriers);

  llvm::SmallVector<int64_t, 2> tileOffsets;
  int64_t stageBytes = 0, barrierOffset, totalBytes;
};

/// Where a grouped schedule keeps its lists of i32, in bytes. Two have an entry
/// for each group, one for the rows without, and one for the end. Then each
/// warp has the rows of its current tile.
struct RoutingLayout {
  RoutingLayout(int64_t groups, int64_t tileRows, int64_t threads)
      : firstRowsOffset(4 * (groups + 2)), rowsOffset(2 * firstRowsOffset),
        totalBytes(rowsOffset + 4 * tileRows * threads / kLanes) {}

  int64_t firstTilesOffset = 0, firstRowsOffset, rowsOffset, totalBytes;
};

} // namespace mlir::splitk

#endif // SPLITK_LAYOUT_SHAREDLAYOUT_H
