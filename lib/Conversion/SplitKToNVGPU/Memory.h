//===- Memory.h - A product's operands in global memory -------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_MEMORY_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_MEMORY_H

#include "splitk/Builder/FlatMemory.h"

namespace mlir::splitk {

/// A point of the product's index space, as i32. The operand that it is given
/// to ignores the dimensions that it does not use, and those may be null.
struct Point {
  std::array<Int, kDims.size()> coordinates;
  /// If set, M counts entries of this list, each of which is a row or -1.
  Value rowList = nullptr;
  /// Entries that a thread has loaded, by their distance from its first.
  const DenseMap<int64_t, Int> *knownRows = nullptr;

  Int &operator[](Dim dim) { return coordinates[llvm::to_underlying(dim)]; }
  Int operator[](Dim dim) const {
    return coordinates[llvm::to_underlying(dim)];
  }
};

/// Entry `index` of a row of i32.
Int loadEntry(KernelBuilder &b, Value list, Int index);

/// An operand in global memory.
class GlobalOperand {
public:
  GlobalOperand(KernelBuilder &b, const Access &access);

  const Memory &getMemory() const { return memory; }
  /// Of the element with the lowest address. It may be negative.
  Int getLeastOffset() const;
  /// The element at `indices`, which has one for each axis.
  Value load(ArrayRef<Int> indices) const;
  /// The `count` neighbours in memory from `point` on, which has no list.
  Values load(const Point &point, int64_t count) const;

protected:
  Int getOffset(Dim dim, Int coordinate) const;

  KernelBuilder &b;
  const Access &access;
  Memory memory;
  SmallVector<Int> strides;
  Int firstOffset;
};

/// One that is seen through a tile whose rows and columns run along two of its
/// dimensions.
class GlobalTile : public GlobalOperand {
public:
  /// The tile starts at `origin`, and this thread's register 0 is at `position`
  /// within it.
  GlobalTile(KernelBuilder &b, const Access &access, Dim rows, Dim columns,
             const Point &origin, Int position);

  /// The offset of the element that lies `step` on from register 0.
  Int getOffset(uint32_t step) const;
  /// Whether that element lies below `limit` along `dim`.
  Int isBelow(uint32_t step, Dim dim, Int limit) const;
  /// Whether it lies within the operand along `dim`, and within a tile of
  /// `extent`.
  Int isInside(uint32_t step, Dim dim, int64_t extent) const;
  /// The same along both dimensions.
  Int isInside(uint32_t step, std::pair<int64_t, int64_t> extents) const;

private:
  int64_t getDistance(uint32_t step, Dim dim) const;
  Int getCoordinate(uint32_t step, Dim dim) const;
  bool isAdditive(Dim dim) const;

  Dim rows, columns;
  Point first;
  Int position;
  /// The part of every offset that `getOffset` need not compute again.
  Int sharedOffset;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_MEMORY_H
