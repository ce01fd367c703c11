//===- Registration.cpp - What a tool needs to know of --------------------===//

#include "UpstreamModels.h"
#include "splitk/Binary/Image.h"
#include "splitk/Binary/Passes.h"
#include "splitk/Conversion/ExpandMath/Passes.h"
#include "splitk/Conversion/HostToLLVM/Passes.h"
#include "splitk/Conversion/KernelsToNVVM/Passes.h"
#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Conversion/SplitKToLoops/Passes.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"
#include "splitk/IR/Dialect.h"
#include "splitk/Interfaces/ExternalModels.h"
#include "splitk/Pipelines/Oracle.h"
#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Planning/Passes.h"
#include "splitk/Preparation/Passes.h"
#include "splitk/TransformOps/TransformOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::splitk;

void splitk::registerDialects(DialectRegistry &registry) {
  registry
      .insert<SplitKDialect, affine::AffineDialect, arith::ArithDialect,
              cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
              linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
              memref::MemRefDialect, nvgpu::NVGPUDialect, NVVM::NVVMDialect,
              scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
  registerBufferizableOpInterfaceExternalModels(registry);
  registerConvertToLLVMExtension(registry);
  registerInlinerExtension(registry);
  registerTilingInterfaceExternalModels(registry);
  registerTransformDialectExtension(registry);
  registerUpstreamModels(registry);
  registerImageTranslations(registry);
}

void splitk::registerPasses() {
  registerLinalgToGPUPasses();
  registerLinalgToSplitKPasses();
  registerBinaryPasses();
  registerPreparationPasses();
  registerSplitKToLoopsPasses();
  PassPipelineRegistration<>("splitk-oracle",
                             "Lower linalg or splitk ops to loops for the host",
                             buildOraclePipeline);
  registerExpandMathPasses();
  registerPlanningPasses();
  registerSplitKToNVGPUPasses();
  registerKernelsToNVVMPasses();
  registerHostToLLVMPasses();
  PassPipelineRegistration<>(
      "splitk-lower-blocks",
      "Lower the parts of a kernel to loops, copies and warp-level ops",
      buildLowerBlocksPipeline);
  PassPipelineRegistration<>(
      "splitk-lower-to-nvvm",
      "Lower kernels from nvgpu to the llvm and nvvm dialects",
      buildLowerToNVVMPipeline);
  PassPipelineRegistration<>(
      "splitk-lower-to-nvgpu",
      "Lower planned splitk ops to kernels in the nvgpu dialect",
      buildLowerToNVGPUPipeline);
  PassPipelineRegistration<PipelineOptions>(
      "splitk-pipeline", "Compile linalg or splitk ops to a gpu.binary",
      buildBinaryPipeline);
}
