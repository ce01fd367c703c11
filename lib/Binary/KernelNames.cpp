//===- KernelNames.cpp - Names that PTX and C can spell -------------------===//

#include "splitk/Binary/Image.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

std::string mlir::splitk::createIdentifier(StringRef name,
                                           llvm::StringSet<> &taken) {
  std::string base = name.take_front(200).str();
  for (char &c : base)
    if (!llvm::isAlnum(c))
      c = '_';
  // PTX reserves the three names, and C those that start with an underscore.
  if (base.empty() || !llvm::isAlpha(base.front()) ||
      llvm::is_contained({"WARP_SZ", "function_name", "inlined_at"}, base))
    base.insert(0, "k");
  std::string identifier = base;
  for (size_t suffix = taken.size(); !taken.insert(identifier).second; ++suffix)
    identifier = base + "_" + std::to_string(suffix);
  return identifier;
}

void mlir::splitk::legalizeKernelNames(ModuleOp module) {
  auto isKernel = [](Operation &op) {
    return op.hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName());
  };
  llvm::StringSet<> taken;
  for (auto kernels : module.getOps<gpu::GPUModuleOp>())
    for (auto symbol : kernels.getOps<SymbolOpInterface>())
      if (!isKernel(*symbol))
        taken.insert(symbol.getName());

  DenseMap<SymbolRefAttr, SymbolRefAttr> renamed;
  for (auto kernels : module.getOps<gpu::GPUModuleOp>()) {
    for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>()) {
      if (!isKernel(*kernel))
        continue;
      auto getReference = [&] {
        return SymbolRefAttr::get(kernels.getNameAttr(),
                                  {FlatSymbolRefAttr::get(kernel)});
      };
      SymbolRefAttr old = getReference();
      kernel.setName(createIdentifier(kernel.getName(), taken));
      renamed[old] = getReference();
    }
  }
  module.walk([&](gpu::LaunchFuncOp launch) {
    if (SymbolRefAttr reference = renamed.lookup(launch.getKernel()))
      launch.setKernelAttr(reference);
  });
}
