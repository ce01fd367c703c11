//===- Bufferization.cpp - Products from tensors to memrefs ---------------===//

#include "splitk/IR/GemmOps.h"
#include "splitk/Interfaces/ExternalModels.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::splitk;

namespace {
template <typename OpTy>
struct ProductModel
    : DstBufferizableOpInterfaceExternalModel<ProductModel<OpTy>, OpTy> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return &operand != &cast<OpTy>(op).getOutputMutable();
  }

  /// The epilogue reads an element of an input just before it writes the
  /// output's, so the two may share a buffer if they share a map.
  bool bufferizesToElementwiseAccess(Operation *op, const AnalysisState &,
                                     ArrayRef<OpOperand *> operands) const {
    SmallVector<AffineMap> maps = cast<OpTy>(op).getFullMaps();
    return llvm::all_of(operands, [&](OpOperand *operand) {
      unsigned index = operand->getOperandNumber();
      return index >= getFirstEpilogueInput(op) && maps[index] == maps.back();
    });
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (!isa<TensorType>(operand.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      operand = *buffer;
    }
    Operation *buffered = cloneWithoutRegions(rewriter, op, {}, operands);
    for (auto [to, from] : llvm::zip(buffered->getRegions(), op->getRegions()))
      to.takeBody(from);
    replaceOpWithBufferizedValues(rewriter, op, operands.back());
    return success();
  }
};
} // namespace

void splitk::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, SplitKDialect *) {
    GemmOp::attachInterface<ProductModel<GemmOp>>(*context);
    PartialGemmOp::attachInterface<ProductModel<PartialGemmOp>>(*context);
    ReduceOp::attachInterface<ProductModel<ReduceOp>>(*context);
  });
}
