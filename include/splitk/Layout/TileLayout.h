//===- TileLayout.h - Which register holds which element ------------------===//

#ifndef SPLITK_LAYOUT_TILELAYOUT_H
#define SPLITK_LAYOUT_TILELAYOUT_H

#include "splitk/Layout/LinearMap.h"

#include "llvm/ADT/Hashing.h"

namespace mlir::splitk {

/// The position of an element in a tile is one word: the row in its high half
/// and the column in its low half.
inline constexpr uint32_t kColumn = 1;
inline constexpr uint32_t kRow = 1U << 16;
inline constexpr uint32_t kColumnBits = kRow - 1;
inline constexpr uint32_t kRowBits = ~kColumnBits;
constexpr uint32_t getRow(uint32_t position) { return position / kRow; }
constexpr uint32_t getColumn(uint32_t position) { return position % kRow; }

inline constexpr unsigned kLaneBits = 5;
inline constexpr int64_t kLanes = 32;

/// The map from positions that sends rows through `rows` and columns through
/// `columns`.
LinearMap byPosition(const LinearMap &rows, const LinearMap &columns);

/// The map from positions that sends the low bits of the column, or of the row
/// if `unit` is `kRow`, through `permutation`, and keeps the rest.
LinearMap permuteLowBits(const LinearMap &permutation, uint32_t unit);

/// Maps a register of a lane of a warp of a block in its cluster to the
/// position of the element that it holds. The map goes this way round because
/// several threads may hold one element: their bits have the basis zero.
struct TileLayout {
  LinearMap registers, lanes, warps, blocks;

  /// Deals the bits of `positions` out in order: `runBits` to registers, then
  /// to lanes and to `warpBits` of warps, and what remains to registers again.
  static TileLayout deal(const LinearMap &positions, unsigned runBits,
                         unsigned warpBits);

  /// The map from a thread's index in its block.
  LinearMap getThreads() const { return lanes + warps; }

  /// This layout with every position sent through `next`.
  TileLayout then(const LinearMap &next) const;
  TileLayout transpose() const;

  /// The layout of `count` such tiles side by side, in successive registers,
  /// and the way back.
  TileLayout repeat(int64_t count) const;
  TileLayout getFirstOf(int64_t count) const;

  /// Whether each bit of a position in a `rows` x `columns` tile is the basis
  /// of exactly one input bit, and no two registers hold the same element.
  bool covers(int64_t rows, int64_t columns) const;

  bool operator==(const TileLayout &) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM looks this name up.
llvm::hash_code hash_value(const TileLayout &layout);

/// Maps a column of a tile whose lanes hold `run` neighbouring sums each to the
/// column of the mma instructions that computes it. The map covers 4 `run`
/// columns: (run t + 2j + e) goes to (8j + 2t + e).
LinearMap getColumnsForRun(int64_t run);

} // namespace mlir::splitk

#endif // SPLITK_LAYOUT_TILELAYOUT_H
