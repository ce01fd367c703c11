//===- Decode.h - Moves a factor's producers into the product -------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DECODE_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DECODE_H

#include "Inliner.h"

namespace mlir::splitk {

/// A `decode_a`, a `decode_b` or a `fold`, and what it reads. A factor that is
/// read as it is stored has one operand and no region.
struct RegionParts {
  SmallVector<Operand, 1> operands;
  std::unique_ptr<Region> region;
};

/// Whether a kernel can repeat `body` for each element that a thread holds.
bool isWithinLimits(Block &body);

/// Makes `stored` the first of `inputs`, and of their arguments in `body`.
void moveToFront(Input *stored, MutableArrayRef<Input> inputs, Block &body);

/// Ends the decode in `inliner` with `element`, and puts what the factor stores
/// first. `rows` is M or N. Fails if no input has elements along K.
std::optional<RegionParts> finishDecode(ImplicitLocOpBuilder &b,
                                        const Dimensions &dims,
                                        Inliner &inliner, Value element,
                                        Dim rows);

/// Computes the tensor `factor` in the product, if that pays.
std::optional<RegionParts> decodeFactor(ImplicitLocOpBuilder &b,
                                        const Dimensions &dims,
                                        const Neighbourhood &neighbourhood,
                                        const View &factor, Dim rows,
                                        bool batchInvariant);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DECODE_H
