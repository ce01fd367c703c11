//===- DeviceScalars.h - Scalars that the host cannot compute -------------===//
//
// The host reads no buffer and computes no float. Each kernel that needs such a
// scalar computes it again, from copies of the elements that it depends on.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_DEVICESCALARS_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_DEVICESCALARS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::splitk {

/// Whether `op` touches the elements of buffers or chooses between floats, and
/// a kernel can do all of it.
bool isDeviceWork(Operation *op);

/// The ops that the host comes to: those of the function's body, and of the
/// branches and loops that it steers.
SmallVector<Operation *> getHostOps(func::FuncOp function);

/// Makes the users of the scalar results of `op` load copies that never change,
/// so that any later kernel may repeat the loads. Returns the op that runs `op`
/// and makes the copies.
Operation *snapshot(Operation *op);

/// Makes each product read such scalars from buffers of rank zero, which have
/// the same indexing map.
void storeScalarsOfProducts(func::FuncOp function);

/// Copies into each of `bodies` the ops that compute the constants and such
/// scalars that it uses.
void sinkScalars(RewriterBase &rewriter, func::FuncOp function,
                 ArrayRef<Region *> bodies);

/// Fails if the host still needs the element of a buffer.
LogicalResult checkHostReadsNothing(func::FuncOp function);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_DEVICESCALARS_H
