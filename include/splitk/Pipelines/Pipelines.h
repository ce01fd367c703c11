//===- Pipelines.h - From linalg down to a binary -------------------------===//

#ifndef SPLITK_PIPELINES_PIPELINES_H
#define SPLITK_PIPELINES_PIPELINES_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::splitk {

/// The options of `splitk-plan`, which the pipelines hand on.
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<std::string> chip{*this, "chip",
                           llvm::cl::desc("The chip to compile for"),
                           llvm::cl::init("sm_80")};
  Option<std::string> pins{
      *this, "pins",
      llvm::cl::desc("Fields of #splitk.plan to pin on every product")};
  Option<bool> batchInvariant{
      *this, "batch-invariant",
      llvm::cl::desc("Make a row's bits independent of M")};
  Option<std::string> tuningFile{*this, "tuning-file",
                                 llvm::cl::desc("Measured plans to prefer")};
  Option<bool> explain{*this, "explain",
                       llvm::cl::desc("Emit a remark that explains each plan")};
  Option<unsigned> maxClusterSize{
      *this, "max-cluster-size",
      llvm::cl::desc("The most blocks in a cluster; 0 is the portable 8")};
  Option<std::string> gpu{
      *this, "gpu",
      llvm::cl::desc(
          "The GPU to plan for, as NAME:MULTIPROCESSORS:SHARED_BYTES")};
};

/// Any input to splitk ops on memrefs.
void buildFrontEndPipeline(OpPassManager &pm, bool batchInvariant = false,
                           StringRef pins = "");

/// The parts of kernels to warp-level ops, through the pipeline level.
void buildLowerBlocksPipeline(OpPassManager &pm);

/// Planned splitk ops, on tensors or memrefs, to host functions that launch
/// kernels in the `nvgpu` dialect.
void buildLowerToNVGPUPipeline(OpPassManager &pm);

/// Kernels in the `nvgpu` dialect to the `llvm` and `nvvm` dialects.
void buildLowerToNVVMPipeline(OpPassManager &pm);

/// Any input to host functions that launch kernels in the `llvm` and `nvvm`
/// dialects. Each `gpu.module` has an `#nvvm.target`.
void buildNVVMPipeline(OpPassManager &pm, const PipelineOptions &options);

/// The same, with each `gpu.module` compiled: this is `splitk-pipeline`.
void buildBinaryPipeline(OpPassManager &pm, const PipelineOptions &options);

/// Registers everything that splitk's input may hold or its passes need.
void registerDialects(DialectRegistry &registry);

/// Registers splitk's passes and pipelines for textual pipelines.
void registerPasses();

} // namespace mlir::splitk

#endif // SPLITK_PIPELINES_PIPELINES_H
