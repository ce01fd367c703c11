//===- Image.h - From the nvvm dialect to what a device loads -------------===//

#ifndef SPLITK_BINARY_IMAGE_H
#define SPLITK_BINARY_IMAGE_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

#include <string>

namespace mlir::splitk {

/// Registers what the functions below, and the translation of lowered host
/// code, need in the context.
void registerImageTranslations(DialectRegistry &registry);

/// Returns an identifier of C and of PTX that resembles `name`, and adds it to
/// `taken`, which did not have it.
std::string createIdentifier(StringRef name, llvm::StringSet<> &taken);

/// Gives each kernel an identifier that no other in `module` has.
void legalizeKernelNames(ModuleOp module);

/// Returns the one target of `module`, or reports that there is none.
FailureOr<NVVM::NVVMTargetAttr> getTarget(gpu::GPUModuleOp module);

/// Returns the optimised PTX of all `modules`, of which there is at least one.
FailureOr<std::string> emitPtx(ArrayRef<gpu::GPUModuleOp> modules);

/// Returns the same as unoptimised LLVM bitcode, for the emulator.
FailureOr<std::string> emitBitcode(ArrayRef<gpu::GPUModuleOp> modules);

} // namespace mlir::splitk

#endif // SPLITK_BINARY_IMAGE_H
