//===- ExternalModels.h - Upstream interfaces of splitk's ops -------------===//

#ifndef SPLITK_INTERFACES_EXTERNALMODELS_H
#define SPLITK_INTERFACES_EXTERNALMODELS_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::splitk {

/// Lets One-Shot Bufferize handle `gemm`, `partial_gemm` and `reduce`.
void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

/// Lets those ops be tiled, and fused as producers, along the batch, M and N.
void registerTilingInterfaceExternalModels(DialectRegistry &registry);

/// Lets the inliner inline functions that hold splitk ops.
void registerInlinerExtension(DialectRegistry &registry);

} // namespace mlir::splitk

#endif // SPLITK_INTERFACES_EXTERNALMODELS_H
