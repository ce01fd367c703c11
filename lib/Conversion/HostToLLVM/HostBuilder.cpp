//===- HostBuilder.cpp - Calls of the support library ---------------------===//

#include "HostLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::splitk;

HostBuilder::HostBuilder(ModuleOp module)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()),
      symbols(module),
      pointerType(LLVM::LLVMPointerType::get(module.getContext())) {}

void HostBuilder::moveBefore(Operation *op) {
  setLoc(op->getLoc());
  setInsertionPoint(op);
}

Value HostBuilder::call(StringRef name, Type result, ValueRange arguments) {
  auto type = LLVM::LLVMFunctionType::get(
      result ? result : getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(arguments.getTypes()));
  if (!symbols.lookup(name))
    define<LLVM::LLVMFuncOp>(name, type);
  return LLVM::CallOp::create(*this, type, name, arguments).getResult();
}

Value HostBuilder::token() {
  return disguise(stream(), getType<gpu::AsyncTokenType>());
}

Value HostBuilder::i64(int64_t number) {
  return LLVM::ConstantOp::create(*this, getI64Type(), number);
}

Value HostBuilder::toI64(Value index) {
  return arith::IndexCastOp::create(*this, getI64Type(), index);
}

Value HostBuilder::toPointer(Value index) {
  return LLVM::IntToPtrOp::create(*this, pointerType, toI64(index));
}

Value HostBuilder::disguise(Value value, Type type) {
  return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
}

LLVM::GlobalOp HostBuilder::defineBytes(StringRef name, StringRef bytes) {
  return define<LLVM::GlobalOp>(
      LLVM::LLVMArrayType::get(getI8Type(), bytes.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal, name, getStringAttr(bytes));
}
