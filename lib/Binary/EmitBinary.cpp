//===- EmitBinary.cpp - Replaces each gpu.module by its PTX ---------------===//

#include "splitk/Binary/Image.h"
#include "splitk/Binary/Passes.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_EMITBINARYPASS
#include "splitk/Binary/Passes.h.inc"

namespace {
struct EmitBinary : impl::EmitBinaryPassBase<EmitBinary> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerImageTranslations(registry);
  }

  void runOnOperation() override {
    legalizeKernelNames(getOperation());
    for (gpu::GPUModuleOp module : llvm::make_early_inc_range(
             getOperation().getOps<gpu::GPUModuleOp>())) {
      FailureOr<std::string> ptx = emitPtx(module);
      if (failed(ptx))
        return signalPassFailure();
      OpBuilder builder(module);
      // Without it, upstream's runtime asks the driver not to optimise the PTX.
      NamedAttribute level = builder.getNamedAttr(
          "O", builder.getI32IntegerAttr(getTarget(module)->getO()));
      auto object = builder.getAttr<gpu::ObjectAttr>(
          module.getTargetsAttr()[0], gpu::CompilationTarget::Assembly,
          builder.getStringAttr(*ptx), builder.getDictionaryAttr(level),
          /*kernels=*/nullptr);
      gpu::BinaryOp::create(builder, module.getLoc(), module.getName(),
                            /*offloadingHandler=*/nullptr,
                            builder.getArrayAttr(object));
      module.erase();
    }
  }
};
} // namespace
} // namespace mlir::splitk
