//===- NarrowFloats.h - Floats that round as their types say --------------===//

#ifndef SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H
#define SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H

#include "mlir/IR/Operation.h"

namespace mlir::splitk {

/// Whether `type` is f4E2M1FN or f8E8M0FNU, which can be stored and extended,
/// but not computed in or rounded to.
bool isCode(Type type);

/// Rewrites the scalar `math.isnan`, `isinf`, `isfinite` and `isnormal` ops
/// under `root` as comparisons. Each type has bounds of its own, so this must
/// come before `promoteNarrowFloats`.
void expandClassifications(Operation *root);

/// Makes each scalar `arith` and `math` op under `root` that computes in a
/// float type narrower than f32 compute in a wider one and round its result.
/// Unlike upstream's emulation, this leaves no rounding that a later fold may
/// drop.
void promoteNarrowFloats(Operation *root);

/// Replaces the scalar `arith.extf` and `arith.truncf` ops under `root` that
/// have an operand or a result of a type for which `inSoftware` holds, by
/// integer ops. It may hold for bf16, f16, f8E4M3FN and f8E5M2. Each
/// `arith.extf` of a code is replaced too.
void expandNarrowFloatCasts(Operation *root,
                            function_ref<bool(Type)> inSoftware);

/// LLVM computes `truncf(extf(x) * extf(y))` and its like in f16 if that is the
/// result's type, even where x is a bf16 that f16 cannot hold. Where that could
/// happen, this extends bf16 by a shift.
void keepBfloat16Range(Operation *root);

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_NARROWFLOATS_NARROWFLOATS_H
