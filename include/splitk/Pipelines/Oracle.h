//===- Oracle.h - The reference that kernels are checked against ----------===//

#ifndef SPLITK_PIPELINES_ORACLE_H
#define SPLITK_PIPELINES_ORACLE_H

#include "mlir/Pass/PassManager.h"

namespace mlir::splitk {

/// Lowers source, in linalg or splitk's product ops, to plain loops for the
/// host in the `llvm` dialect. Linalg ops run as written, except that float
/// sums are held in at least f32. A `splitk.partial_gemm` needs its plan.
///
/// Each public function gets `llvm.emit_c_interface`. Tensors become memrefs
/// with the identity layout, and the caller frees the results, which come from
/// `malloc`. An i1 or i4 takes a byte whose other bits are zero. The code calls
/// only the C library and expects to be optimized before it runs.
void buildOraclePipeline(OpPassManager &pm);

} // namespace mlir::splitk

#endif // SPLITK_PIPELINES_ORACLE_H
