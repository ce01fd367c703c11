//===- Input.cpp - What a factor's region reads ---------------------------===//

#include "Input.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static int64_t getStride(const Index &index) {
  return index.getTerms().empty() ? 1 : index.getTerms().front().weight;
}

/// Whether `index` counts through a slice of an axis, with no gaps.
static bool isSlice(const Index &index, int64_t extent) {
  ArrayRef<Index::Term> terms = index.getTerms();
  for (auto [low, high] :
       llvm::zip(terms, llvm::drop_begin(terms, !terms.empty())))
    if (low.digit.getSize() == kDynamic ||
        low.weight * low.digit.getSize() != high.weight)
      return false;
  if (index.isDynamic())
    return !index.getOffset() && getStride(index) == 1 && extent == kDynamic;
  return extent == kDynamic || index.getLimit() <= extent;
}

bool Input::hasMap() const {
  auto type = dyn_cast<ShapedType>(value.getType());
  return !type ||
         (llvm::none_of(getDigits(indices), std::mem_fn(&Digit::isComputed)) &&
          llvm::all_of(llvm::zip(indices, type.getShape()),
                       [](auto axis) { return std::apply(isSlice, axis); }));
}

static Value createSlice(ImplicitLocOpBuilder &b, Value tensor,
                         const Indices &indices) {
  SmallVector<Range> ranges;
  bool isWhole = true;
  for (auto [axis, index, extent] : llvm::enumerate(
           indices, cast<ShapedType>(tensor.getType()).getShape())) {
    int64_t stride = getStride(index), size = kDynamic;
    if (!index.isDynamic())
      size = (index.getLimit() - index.getOffset() - 1) / stride + 1;
    isWhole &= size == extent;
    ranges.push_back({b.getIndexAttr(index.getOffset()),
                      size == kDynamic
                          ? tensor::getMixedSize(b, b.getLoc(), tensor, axis)
                          : b.getIndexAttr(size),
                      b.getIndexAttr(stride)});
  }
  return isWhole ? tensor : tensor::ExtractSliceOp::create(b, tensor, ranges);
}

Operand Input::createOperand(ImplicitLocOpBuilder &b) const {
  SmallVector<AffineExpr> exprs;
  SmallVector<int64_t> shape;
  SmallVector<ReassociationIndices> groups;
  for (const Index &index : indices) {
    int64_t first = std::ssize(shape);
    for (const Index::Term &term : llvm::reverse(index.getTerms())) {
      const Digit &digit = term.digit;
      AffineExpr expr = getExpr(std::get<Dim>(digit.variable), b.getContext())
                            .floorDiv(digit.divisor);
      exprs.push_back(digit.modulus ? expr % digit.modulus : expr);
      shape.push_back(digit.getSize());
    }
    if (index.getTerms().empty()) {
      exprs.push_back(b.getAffineConstantExpr(0));
      shape.push_back(1);
    }
    groups.push_back(llvm::to_vector<2>(llvm::seq(first, std::ssize(shape))));
  }
  Value view = indices.empty() ? value : createSlice(b, value, indices);
  if (shape.size() != indices.size())
    view = tensor::ExpandShapeOp::create(
        b, cast<ShapedType>(view.getType()).clone(shape), view, groups);
  return {{view, {}}, AffineMap::get(kDims.size(), 0, exprs, b.getContext())};
}
