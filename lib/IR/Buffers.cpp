//===- Buffers.cpp - What is known of the memory behind a value -----------===//

#include "splitk/IR/Buffers.h"

#include "splitk/IR/Dialect.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;

MemRefType splitk::getBufferType(Value value) {
  if (auto type = dyn_cast<MemRefType>(value.getType()))
    return type;
  auto type = cast<RankedTensorType>(value.getType());
  auto packed = MemRefType::get(type.getShape(), type.getElementType());
  return llvm::TypeSwitch<Operation *, FailureOr<MemRefType>>(
             value.getDefiningOp() ? value.getDefiningOp()
                                   : value.getParentBlock()->getParentOp())
      .Case([&](tensor::ExtractSliceOp slice) {
        return memref::SubViewOp::inferRankReducedResultType(
            type.getShape(), getBufferType(slice.getSource()),
            slice.getStaticOffsets(), slice.getStaticSizes(),
            slice.getStaticStrides());
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        return memref::ExpandShapeOp::computeExpandedType(
            getBufferType(expand.getSrc()), type.getShape(),
            expand.getReassociationIndices());
      })
      .Case([&](tensor::CollapseShapeOp collapse) {
        MemRefType source = getBufferType(collapse.getSrc());
        auto groups = collapse.getReassociationIndices();
        return memref::CollapseShapeOp::isGuaranteedCollapsible(source, groups)
                   ? memref::CollapseShapeOp::computeCollapsedType(source,
                                                                   groups)
                   : packed;
      })
      .Case([&](tensor::CastOp cast) {
        if (!isa<RankedTensorType>(cast.getSource().getType()))
          return packed;
        return MemRefType::get(type.getShape(), type.getElementType(),
                               getBufferType(cast.getSource()).getLayout());
      })
      .Case([&](bufferization::ToTensorOp view) {
        auto buffer = dyn_cast<MemRefType>(view.getBuffer().getType());
        return buffer ? buffer : packed;
      })
      .Default(FailureOr<MemRefType>(packed))
      .value_or(packed);
}

Value splitk::getViewed(Value value) {
  while (isa_and_present<ViewLikeOpInterface, memref::TransposeOp,
                         tensor::ExtractSliceOp, tensor::ExpandShapeOp,
                         tensor::CollapseShapeOp, tensor::CastOp,
                         bufferization::ToTensorOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

Value splitk::getUnreshaped(Value buffer) {
  while (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  return buffer;
}

/// The function that has `value` as an argument, or null.
static FunctionOpInterface getFunctionOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  return dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

static Attribute getArgumentAttr(Value value, StringRef name) {
  FunctionOpInterface function = getFunctionOf(value);
  return function ? function.getArgAttr(
                        cast<BlockArgument>(value).getArgNumber(), name)
                  : nullptr;
}

int64_t splitk::getBufferAlignment(Value value) {
  auto bytes = dyn_cast_if_present<IntegerAttr>(getArgumentAttr(
      getViewed(value), SplitKDialect::AlignmentAttrHelper::getNameStr()));
  return bytes ? static_cast<int64_t>(
                     bytes.getValue().getLimitedValue(kMaxAccessBytes))
               : kMaxAccessBytes;
}

bool splitk::hasKnownOrigin(Value buffer) {
  Value root = getViewed(buffer);
  return getFunctionOf(root) ||
         isa_and_present<memref::AllocOp, memref::GetGlobalOp>(
             root.getDefiningOp());
}

/// Whether no write through another root of known origin reaches `root`.
static bool isPrivate(Value root) {
  if (auto read = root.getDefiningOp<memref::GetGlobalOp>())
    return SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
               read, read.getNameAttr())
        .getConstant();
  return root.getDefiningOp<memref::AllocOp>() ||
         getArgumentAttr(root, kNoAliasAttrName);
}

bool splitk::mayOverlap(Value x, Value y) {
  x = getViewed(x);
  y = getViewed(y);
  return x == y || !hasKnownOrigin(x) || !hasKnownOrigin(y) ||
         (!isPrivate(x) && !isPrivate(y));
}

bool splitk::mayBeWritten(Value buffer) {
  if (!isa<BaseMemRefType>(buffer.getType()))
    return false;
  return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    // A terminator hands the buffer to uses that are out of sight.
    if (!isa<MemoryEffectOpInterface>(user) ||
        user->hasTrait<OpTrait::IsTerminator>())
      return true;
    return hasEffect<MemoryEffects::Write>(user, buffer) ||
           llvm::any_of(user->getResults(), mayBeWritten);
  });
}

bool splitk::isReadOnlyInput(Value value) {
  value = getViewed(value);
  return (getFunctionOf(value) || matchPattern(value, m_Constant()) ||
          value.getDefiningOp<memref::GetGlobalOp>()) &&
         !mayBeWritten(value);
}

bool splitk::isConstantInput(Value value) {
  value = getViewed(value);
  return getArgumentAttr(value,
                         SplitKDialect::ConstantAttrHelper::getNameStr()) &&
         !mayBeWritten(value);
}

void splitk::allowNegativeOffsets(Operation *root) {
  constexpr unsigned kGlobalSpace = 1;
  root->walk([](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([](LLVM::GEPOp gep) {
          auto pointer = dyn_cast<LLVM::LLVMPointerType>(gep.getType());
          if (pointer && pointer.getAddressSpace() <= kGlobalSpace)
            gep.setNoWrapFlags(
                bitEnumClear(gep.getNoWrapFlags(), LLVM::GEPNoWrapFlags::nuw));
        })
        .Case<LLVM::AddOp, LLVM::MulOp>([](auto step) {
          step.setOverflowFlags(bitEnumClear(step.getOverflowFlags(),
                                             LLVM::IntegerOverflowFlags::nuw));
        });
  });
}
