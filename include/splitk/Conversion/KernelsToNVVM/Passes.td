//===- Passes.td - From nvgpu to NVVM -------------------------------------===//

#ifndef SPLITK_CONVERSION_KERNELSTONVVM_PASSES_TD
#define SPLITK_CONVERSION_KERNELSTONVVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def SplitKAttachTarget : Pass<"splitk-attach-target", "ModuleOp"> {
  let summary = "Check each gpu.module against a chip, and make that its target";
  let description = [{
    LLVM aborts on an instruction that the chip or the PTX version lacks. This pass
    reports such ops instead, and gives each module an `#nvvm.target` whose PTX
    version has every instruction that splitk uses on the chip.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{"sm_80"}], "The chip to compile for">,
  ];
  let dependentDialects = ["NVVM::NVVMDialect"];
}

def SplitKConvertToNVVM : Pass<"splitk-convert-to-nvvm", "gpu::GPUModuleOp"> {
  let summary = "Convert kernels to the llvm and nvvm dialects";
  let description = [{
    Runs upstream's patterns, and replaces those that fail or mislead in MLIR 22:
    `nvgpu.mma.sync` on bf16, dynamic shared memory, and TMA descriptors passed by
    value. It never calls libdevice, and any op that is left over is an error.
  }];
  let dependentDialects = [
    "cf::ControlFlowDialect", "LLVM::LLVMDialect", "NVVM::NVVMDialect",
    "ub::UBDialect",
  ];
}

#endif // SPLITK_CONVERSION_KERNELSTONVVM_PASSES_TD
