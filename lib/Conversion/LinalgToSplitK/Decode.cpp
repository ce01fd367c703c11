//===- Decode.cpp - Moves a factor's producers into the product -----------===//

#include "Decode.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

static constexpr size_t kMaxRegionOps = 128, kMaxRegionInputs = 8;
static constexpr unsigned kMaxCodeBits = 8;

namespace {
/// How an input's elements lie along a factor.
struct Density {
  Density(const Input &input, Dim rows)
      : element(getElementTypeOrSelf(input.value)) {
    SmallVector<Digit> digits = getDigits(input.indices);
    std::optional<int64_t> alongK = getSharing(digits, Dim::K);
    std::optional<int64_t> alongRows = getSharing(digits, rows);
    hasRows = alongRows.has_value();
    if (alongK)
      bits = 1.0 * element.getIntOrFloatBitWidth() /
             static_cast<double>(*alongK * alongRows.value_or(1));
  }

  Type element;
  bool hasRows;
  /// For each element of the factor. Zero if K does not index the input.
  double bits = 0;
};
} // namespace

/// A decode runs again in each tile that needs the element, and keeps tensor
/// cores from reading that factor straight from shared memory. That pays where
/// it shrinks what is read, which takes codes: a few bits for each element. It
/// does not where wide floats are read anyway: that is left to `fusePrologues`.
///
/// Floats that all rows share, such as a scale for each k, cost next to
/// nothing. But one token's activations look the same, so a decision that must
/// not depend on the tokens counts them in full.
static bool paysToDecode(ArrayRef<Input> inputs, Type made, Dim rows,
                         bool isOneRow, bool batchInvariant) {
  bool hasCodes = false;
  for (const Input &input : inputs) {
    Density density(input, rows);
    if (isa<FloatType>(density.element) && density.bits > kMaxCodeBits &&
        (density.hasRows || isOneRow || batchInvariant))
      return false;
    hasCodes |= density.bits >= 1 && density.bits <= kMaxCodeBits &&
                density.bits < made.getIntOrFloatBitWidth();
  }
  return hasCodes;
}

bool splitk::isWithinLimits(Block &body) {
  return body.getOperations().size() <= kMaxRegionOps &&
         body.getNumArguments() <= kMaxRegionInputs;
}

void splitk::moveToFront(Input *stored, MutableArrayRef<Input> inputs,
                         Block &body) {
  BlockArgument old = body.getArgument(stored - inputs.begin());
  old.replaceAllUsesWith(body.insertArgument(0U, old.getType(), old.getLoc()));
  body.eraseArgument(old.getArgNumber());
  std::rotate(inputs.begin(), stored, stored + 1);
}

/// Whether `operand` has each element of a factor once.
static bool isWholeFactor(const Operand &operand, const Dimensions &dims,
                          Dim rows) {
  FailureOr<Access> access = Access::get(operand.view.value, operand.map);
  return succeeded(access) &&
         llvm::all_of(std::array{rows, Dim::K}, [&](Dim dim) {
           return access->getStaticSize(dim) == dims.getSize(dim);
         });
}

static std::optional<RegionParts> createParts(ImplicitLocOpBuilder &b,
                                              const Dimensions &dims,
                                              SmallVector<Input> inputs,
                                              std::unique_ptr<Region> region,
                                              Dim rows) {
  auto rank = [&](const Input &input) {
    Density density(input, rows);
    return std::tuple(density.bits > 0, density.hasRows, density.bits);
  };
  Input *stored =
      llvm::max_element(inputs, [&](const Input &x, const Input &y) {
        return rank(x) < rank(y);
      });
  Block &body = region->front();
  if (inputs.empty() || Density(*stored, rows).bits == 0 ||
      !isWithinLimits(body))
    return std::nullopt;
  moveToFront(stored, inputs, body);

  RegionParts parts;
  for (const Input &input : inputs)
    parts.operands.push_back(input.createOperand(b));
  if (llvm::hasSingleElement(body) &&
      isWholeFactor(parts.operands.front(), dims, rows))
    return parts;
  if (body.back().getOperand(0).getType().getIntOrFloatBitWidth() < 8)
    return std::nullopt;
  parts.region = std::move(region);
  return parts;
}

std::optional<RegionParts> splitk::finishDecode(ImplicitLocOpBuilder &b,
                                                const Dimensions &dims,
                                                Inliner &inliner, Value element,
                                                Dim rows) {
  SmallVector<Input> inputs = inliner.finish(element);
  return createParts(b, dims, inputs, inliner.getBuilder().takeRegion(), rows);
}

std::optional<RegionParts>
splitk::decodeFactor(ImplicitLocOpBuilder &b, const Dimensions &dims,
                     const Neighbourhood &neighbourhood, const View &factor,
                     Dim rows, bool batchInvariant) {
  std::optional<Indices> indices = dims.getIndices(factor.indexing);
  Inliner inliner(neighbourhood, b.getLoc());
  Value element = indices ? inliner.read(factor.value, *indices) : nullptr;
  if (!element || isa<BlockArgument>(element))
    return std::nullopt;
  SmallVector<Input> inputs = inliner.finish(element);
  if (!paysToDecode(inputs, element.getType(), rows, dims.getSize(rows) == 1,
                    batchInvariant))
    return std::nullopt;
  return createParts(b, dims, inputs, inliner.getBuilder().takeRegion(), rows);
}
