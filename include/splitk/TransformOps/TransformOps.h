//===- TransformOps.h - splitk in the transform dialect -------------------===//

#ifndef SPLITK_TRANSFORMOPS_TRANSFORMOPS_H
#define SPLITK_TRANSFORMOPS_TRANSFORMOPS_H

#include "splitk/IR/Dialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

#define GET_OP_CLASSES
#include "splitk/TransformOps/TransformOps.h.inc"

namespace mlir::splitk {

/// Adds the `transform.splitk` ops to the transform dialect.
void registerTransformDialectExtension(DialectRegistry &registry);

} // namespace mlir::splitk

#endif // SPLITK_TRANSFORMOPS_TRANSFORMOPS_H
