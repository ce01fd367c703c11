//===- CarriedBuffers.h - Loops that carry no buffer ----------------------===//

#ifndef SPLITK_LIB_PREPARATION_CARRIEDBUFFERS_H
#define SPLITK_LIB_PREPARATION_CARRIEDBUFFERS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::splitk {

/// Replaces `loop` by one that does not carry its buffers, which must have been
/// tensors. Then no allocation outlives its iteration.
void removeCarriedBuffers(scf::ForOp loop);

} // namespace mlir::splitk

#endif // SPLITK_LIB_PREPARATION_CARRIEDBUFFERS_H
