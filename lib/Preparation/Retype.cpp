//===- Retype.cpp - Other names for the bits of signless integers ---------===//

#include "splitk/Conversion/NarrowFloats/NarrowFloats.h"
#include "splitk/Preparation/Passes.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_DROPSIGNSPASS
#define GEN_PASS_DEF_RETYPECODESPASS
#include "splitk/Preparation/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// Gives each scalar type that `isRetyped` the signless integer of its width.
struct Retyper {
  Type convert(Type type) const;
  Attribute convert(Attribute constant) const;
  void convertAttributes(Operation *op) const;
  void run(Operation *root) const;

  function_ref<bool(Type)> isRetyped;
};
} // namespace

Type Retyper::convert(Type type) const {
  auto each = [&](Type inner) { return convert(inner); };
  if (auto function = dyn_cast<FunctionType>(type))
    return function.clone(llvm::map_to_vector(function.getInputs(), each),
                          llvm::map_to_vector(function.getResults(), each));
  if (auto shaped = dyn_cast<ShapedType>(type);
      shaped && isRetyped(shaped.getElementType()))
    return shaped.clone(convert(shaped.getElementType()));
  return isRetyped(type)
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
             : type;
}

Attribute Retyper::convert(Attribute constant) const {
  if (auto real = dyn_cast<FloatAttr>(constant);
      real && isRetyped(real.getType()))
    return IntegerAttr::get(convert(real.getType()),
                            real.getValue().bitcastToAPInt());
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(constant))
    return dense.bitcast(convert(dense.getElementType()));
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
    return DenseResourceElementsAttr::get(
        cast<ShapedType>(convert(resource.getType())), resource.getRawHandle());
  return constant;
}

/// Other attributes have the types that their ops ask for, whatever the data.
void Retyper::convertAttributes(Operation *op) const {
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    function.setFunctionTypeAttr(
        TypeAttr::get(convert(function.getFunctionType())));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    constant.setValueAttr(cast<TypedAttr>(convert(constant.getValue())));
  if (auto global = dyn_cast<memref::GlobalOp>(op)) {
    global.setType(cast<MemRefType>(convert(global.getType())));
    if (Attribute contents = global.getInitialValueAttr())
      global.setInitialValueAttr(convert(contents));
  }
}

void Retyper::run(Operation *root) const {
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      value.setType(convert(value.getType()));
  };
  root->walk([&](Block *block) { retype(block->getArguments()); });
  root->walk([&](Operation *op) {
    retype(op->getResults());
    convertAttributes(op);
  });
  root->walk([](Operation *op) {
    if (isa<UnrealizedConversionCastOp, tensor::BitcastOp, arith::BitcastOp>(
            op) &&
        llvm::equal(op->getOperandTypes(), op->getResultTypes()) &&
        !llvm::is_contained(op->getUsers(), op))
      IRRewriter(op).replaceOp(op, op->getOperands());
  });
}

static bool holdsCodes(Type type) { return isCode(getElementTypeOrSelf(type)); }

/// The ops under `root` to which a code is a number, and not just bits.
static SmallVector<Operation *> findArithmetic(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()) &&
        !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op) &&
        (llvm::any_of(op->getOperandTypes(), holdsCodes) ||
         llvm::any_of(op->getResultTypes(), holdsCodes)))
      ops.push_back(op);
  });
  return ops;
}

/// Puts such ops where a cast of a scalar can stand beside them.
static void moveArithmeticIntoGenerics(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  // What stays on tensors is refused later.
  (void)applyOpPatternsGreedily(
      findArithmetic(root), std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setStrictness(
          GreedyRewriteStrictness::ExistingOps));
  SetVector<Operation *> parents;
  for (Operation *op : findArithmetic(root))
    parents.insert(op->getParentOp());
  IRRewriter rewriter(root->getContext());
  for (Operation *parent : parents)
    if (auto structured = dyn_cast<linalg::LinalgOp>(parent);
        structured && !isa<linalg::MapOp, linalg::ReduceOp>(parent))
      generalize(rewriter, structured);
}

/// Gives `op` back the types that it had, through casts.
static void restoreTypes(Operation *op, FunctionType original) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (auto [operand, type] :
       llvm::zip_equal(op->getOpOperands(), original.getInputs()))
    if (holdsCodes(type))
      operand.set(arith::BitcastOp::create(b, type, operand.get()));
  b.setInsertionPointAfter(op);
  for (auto [result, type] :
       llvm::zip_equal(op->getResults(), original.getResults())) {
    if (!holdsCodes(type))
      continue;
    auto bits = arith::BitcastOp::create(b, result.getType(), result);
    result.replaceAllUsesExcept(bits, bits);
    result.setType(type);
  }
}

namespace {
struct DropSigns : splitk::impl::DropSignsPassBase<DropSigns> {
  void runOnOperation() override {
    Retyper{llvm::IsaPred<IntegerType>}.run(getOperation());
  }
};

struct RetypeCodes : splitk::impl::RetypeCodesPassBase<RetypeCodes> {
  void runOnOperation() override {
    moveArithmeticIntoGenerics(getOperation());
    SmallVector<std::pair<Operation *, FunctionType>> arithmetic;
    for (Operation *op : findArithmetic(getOperation()))
      arithmetic.emplace_back(op, FunctionType::get(&getContext(),
                                                    op->getOperandTypes(),
                                                    op->getResultTypes()));
    Retyper{isCode}.run(getOperation());
    for (auto [op, types] : arithmetic)
      restoreTypes(op, types);
  }
};
} // namespace
