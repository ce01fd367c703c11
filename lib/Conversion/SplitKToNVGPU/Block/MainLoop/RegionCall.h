//===- RegionCall.h - One run of a region over a tile ---------------------===//
//
// A region is cloned for each element that a thread holds, as plain scalar
// code. `splitk-pair-elements` later makes that code fast.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_REGIONCALL_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_REGIONCALL_H

#include "Block/BlockLowering.h"

namespace mlir::splitk {

/// For each dimension, the coordinate in the block's tile that each register of
/// each thread has.
struct Spread {
  std::array<TileLayout, kDims.size()> coordinates;

  /// From a layout whose rows and columns run along these dimensions.
  Spread(const TileLayout &layout, Dim rows, Dim columns) {
    LinearMap all = LinearMap::strided(kRow, 1);
    coordinates.fill(layout.then({}));
    (*this)[rows] = layout.then(byPosition(all, {}));
    (*this)[columns] = layout.then(byPosition({}, all));
  }

  TileLayout &operator[](Dim dim) {
    return coordinates[llvm::to_underlying(dim)];
  }

  /// Warps that hold the same sums take successive stretches of `depth`.
  void spreadWarps(const TileLayout &sums, uint32_t depth) {
    for (auto [bit, basis] : llvm::enumerate(sums.warps.getBases()))
      if (!basis)
        (*this)[Dim::K].warps[bit] = std::exchange(depth, 2 * depth);
  }

  /// The positions, with `rows` as the rows and K as the columns.
  TileLayout getPositions(Dim rows) {
    TileLayout layout = (*this)[rows].then(LinearMap::strided(kRow, kRow));
    for (auto part :
         {&TileLayout::registers, &TileLayout::lanes, &TileLayout::warps})
      for (auto [bit, k] : llvm::enumerate(((*this)[Dim::K].*part).getBases()))
        (layout.*part)[bit] |= k;
    return layout;
  }
};

/// What all calls in a main loop share.
struct RegionContext {
  KernelBuilder &b;
  MainLoopOp op;
  const Tiling &tiling;
  WorkItem item;
  SmallVector<Access> accesses;
};

/// Where one call stands.
struct CallSite {
  Spread spread;
  /// Of the tile. Its K has no bits in common with `first` and the spread.
  Point origin;
  int64_t first = 0;
  /// By operand, its shared tile. Without any, all come from global memory.
  ValueRange tiles = {};
  /// If set, the tile may reach past this k, and elements there are `padding`.
  std::optional<Int> limit = std::nullopt;
  Value padding = nullptr;
  /// An op to insert before, for what is the same at each k.
  Operation *preamble = nullptr;
};

class RegionCall {
public:
  RegionCall(const RegionContext &context, const CallSite &site)
      : context(context), b(context.b), site(site),
        count(this->site.spread[Dim::K].registers.getSize()) {}

  /// Computes the operand of `user`, a yield or a row reduction of `region`, on
  /// the way to `sum`. A fold takes `sums` as its first argument.
  Values run(FactorRegion region, Operation &user, unsigned sum = 0,
             ValueRange sums = {});

private:
  /// A value of the region, in all of a thread's registers.
  struct Elements {
    /// The bits of a register's number that it depends on.
    uint32_t bits = 0;
    /// By register, for those that have no other bits.
    Values values;
    /// Whether it is computed in the preamble.
    bool isInvariant = false;

    Value operator[](uint32_t index) const { return values[index & bits]; }
  };

  Elements generate(uint32_t bits, function_ref<Value(uint32_t)> compute);
  uint32_t getBits(Dim dim, int64_t sharing = 1);
  Int getPlace(Dim dim, uint32_t index);
  Int getCoordinate(Dim dim, uint32_t index);
  Elements loadStaged(const OperandTile &tile);
  Elements loadFromMemory(const Access &access, int64_t alignment);
  Value loadIntoLanes(const Access &table);
  Value lookUp(const Access &table, Value lanes, ValueRange indices);
  Elements compute(Operation &op);

  const RegionContext &context;
  KernelBuilder &b;
  CallSite site;
  uint32_t count;
  DenseMap<Value, Elements> known;
  DenseMap<Value, const Access *> tables;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_BLOCK_MAINLOOP_REGIONCALL_H
