//===- NarrowFloats.h - bf16 and fp8 in software --------------------------===//

#ifndef SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H
#define SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H

#include "mlir/IR/Builders.h"

namespace mlir::splitk {

/// Makes each scalar `arith` and `math` op under `root` that computes in a
/// float type narrower than f32 compute in a wider one and round its result.
/// Unlike upstream's emulation, this leaves no rounding that a later fold may
/// drop.
void promoteNarrowFloats(Operation *root);

/// Builds `value`, a bf16, f16, f8E4M3FN or f8E5M2, as an f32, from integer
/// ops.
Value createSoftwareExtF(ImplicitLocOpBuilder &b, Value value);

/// Builds the f32 or f64 `value` rounded to the nearest even of `type`, one of
/// those above. Overflow gives infinity, or NaN if `type` has no infinity.
Value createSoftwareTruncF(ImplicitLocOpBuilder &b, Value value,
                           FloatType type);

/// Replaces the scalar `arith.extf` and `arith.truncf` ops under `root` that
/// have an operand or a result of a type for which `inSoftware` holds.
void expandNarrowFloatCasts(Operation *root,
                            function_ref<bool(Type)> inSoftware);

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H
