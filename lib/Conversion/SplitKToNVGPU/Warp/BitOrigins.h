//===- BitOrigins.h - Where each bit of a value comes from ----------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARP_BITORIGINS_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARP_BITORIGINS_H

#include "splitk/Builder/KernelBuilder.h"

namespace mlir::splitk {

/// Bit `index` of `source`, or without a source the constant `index`.
struct Bit {
  Value source;
  unsigned index = 0;

  bool operator==(const Bit &) const = default;
};

using Bits = SmallVector<Bit, 0>;

/// Neighbouring bits of one 32-bit word of `source`.
struct Field {
  Value source;
  unsigned first, width;
  /// Whether the value repeats the top one, or else has zeros above it.
  bool isSigned;
};

/// Sees through the shifts, masks, casts and constants by which formats spell a
/// field of a word. It builds what it needs where `b` stands, and keeps that,
/// so `b` must only move on within one block.
class BitOrigins {
public:
  explicit BitOrigins(KernelBuilder &b) : b(b) {}

  /// The lowest comes first.
  Bits get(Value value);
  std::optional<APInt> getConstant(Value value);
  /// `isSigned` says how to read a value that is all one field.
  std::optional<Field> getField(Value value, bool isSigned);
  /// Skips the selects whose condition is known.
  Value skipSelects(Value value);

  /// The i32 that holds `field`.
  Int getWord(const Field &field);
  /// Its byte as an i32, if that was loaded alone or each lane picks its own.
  std::optional<Int> getLoneByte(const Field &field);

private:
  Bits compute(OpResult value);
  std::optional<Bits> fold(Operation *op);
  Bits shiftRight(Operation *op, Bits bits);

  KernelBuilder &b;
  DenseMap<Value, Bits> known;
  /// Values that were shifted by the unknown bits of an amount.
  struct Shifted {
    Bits amount;
    OperationName name;
    Value result;
  };
  DenseMap<Value, SmallVector<Shifted, 1>> shifted;
  /// Those of their results that are words shifted by whole bytes.
  DenseSet<Value> shiftedByBytes;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARP_BITORIGINS_H
