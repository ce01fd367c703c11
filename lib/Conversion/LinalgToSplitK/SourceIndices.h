//===- SourceIndices.h - Where an op's element comes from -----------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SOURCEINDICES_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SOURCEINDICES_H

#include "Index.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::splitk {

/// The indices in the source of the result's element at `indices`. An index
/// whose limit is dynamic runs over all of its axis, so these fail where that
/// may not hold for the source.
std::optional<Indices> getSourceIndices(tensor::ExpandShapeOp op,
                                        const Indices &indices);
std::optional<Indices> getSourceIndices(tensor::CollapseShapeOp op,
                                        const Indices &indices);
std::optional<Indices> getSourceIndices(tensor::ExtractSliceOp op,
                                        const Indices &indices);
inline std::optional<Indices> getSourceIndices(tensor::CastOp,
                                               const Indices &indices) {
  return indices;
}

/// The same for an operand of a linalg op, by its indexing `map`.
std::optional<Indices> getSourceIndices(AffineMap map, const Indices &loops);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_SOURCEINDICES_H
