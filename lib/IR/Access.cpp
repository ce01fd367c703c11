//===- Access.cpp - How a product indexes one operand ---------------------===//

#include "splitk/IR/Access.h"

#include "splitk/IR/Buffers.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

#include "splitk/IR/Interfaces.cpp.inc"

static constexpr int64_t kDynamic = ShapedType::kDynamic;

StringRef splitk::getName(Dim dim) {
  static constexpr StringLiteral kNames[] = {"the batch size", "M", "N", "K",
                                             "the number of slices"};
  return kNames[llvm::to_underlying(dim)];
}

AffineExpr splitk::getExpr(Dim dim, MLIRContext *context) {
  return getAffineDimExpr(llvm::to_underlying(dim), context);
}

namespace {
/// `dim / divisor % modulus`, where a modulus of zero stands for none.
struct Digit {
  unsigned dim;
  int64_t divisor = 1;
  int64_t modulus = 0;
};
} // namespace

static std::optional<Digit> matchDigit(AffineExpr expr) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return Digit{dim.getPosition()};
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::nullopt;
  auto constant = dyn_cast<AffineConstantExpr>(binary.getRHS());
  std::optional<Digit> digit = matchDigit(binary.getLHS());
  if (!constant || constant.getValue() < 1 || !digit ||
      digit->modulus % constant.getValue())
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return Digit{digit->dim, digit->divisor, constant.getValue()};
  if (expr.getKind() != AffineExprKind::FloorDiv ||
      llvm::MulOverflow(digit->divisor, constant.getValue(), digit->divisor))
    return std::nullopt;
  digit->modulus /= constant.getValue();
  return digit;
}

/// A packed buffer's stride is a multiple of the static extents inside it. Only
/// small powers of two matter.
static uint16_t getStrideFactor(MemRefType type, size_t axis) {
  int64_t factor = 1;
  if (type.getLayout().isIdentity())
    for (int64_t extent : type.getShape().drop_front(axis + 1))
      if (extent != kDynamic)
        factor =
            std::gcd(factor * std::gcd(extent, kMaxAlignment), kMaxAlignment);
  return factor;
}

FailureOr<Access> Access::get(Value value, AffineMap map,
                              const OperandRole &role,
                              function_ref<InFlightDiagnostic()> emitError) {
  auto fail = [&](const auto &...parts) {
    if (emitError)
      (emitError() << ... << parts);
    return failure();
  };
  Access access;
  access.value = value;
  auto type = dyn_cast<ShapedType>(value.getType());
  int64_t rank = type ? type.getRank() : 0;
  if (role.isTable && (map.getNumResults() || !type || !type.hasStaticShape()))
    return fail("is a table, so it needs a static shape and a map without "
                "results");
  if (map.getNumResults() != rank && !role.isTable)
    return fail("has rank ", rank, ", but must have rank ",
                map.getNumResults());
  if (!type)
    return access;

  MemRefType storage = getBufferType(value);
  SmallVector<int64_t> strides;
  if (failed(storage.getStridesAndOffset(strides, access.offset)))
    return fail("must have a strided layout");

  for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
    int64_t extent = type.getDimSize(axis);
    if (expr == 0 && extent == 1)
      continue;
    std::optional<Digit> digit = matchDigit(expr);
    if (!digit)
      return fail("must index axis ", axis,
                  " by a dimension, with or without floordiv and mod by "
                  "constants, or by 0 if its size is 1");
    if (digit->modulus && digit->modulus != extent)
      return fail("is indexed modulo ", digit->modulus, " along axis ", axis,
                  ", which must then have that size");
    access.pieces[digit->dim].push_back(
        {static_cast<unsigned>(axis), getStrideFactor(storage, axis),
         digit->modulus != 0,
         llvm::is_contained(role.shared, kDims[digit->dim]), digit->divisor,
         extent, strides[axis]});
  }

  for (auto [dim, pieces] : llvm::zip(kDims, access.pieces)) {
    llvm::sort(pieces, [&](const Piece &x, const Piece &y) {
      return std::tuple(x.divisor, !x.wraps, x.extent) <
             std::tuple(y.divisor, !y.wraps, y.extent);
    });
    for (const Piece &piece : pieces)
      if (int64_t covered = 0;
          piece.extent != kDynamic &&
          llvm::MulOverflow(piece.divisor, piece.extent, covered))
        return fail("makes ", getName(dim), " overflow 64 bits");
    if (pieces.empty() || pieces.front().mayBeShared)
      continue;
    pieces.back().wraps = false;
    if (access.getSharing(dim) != 1)
      return fail("must spread ", getName(dim),
                  " over its axes without gaps or overlaps, as in "
                  "(k floordiv 32, m, k mod 32)");
  }
  return access;
}

std::optional<int64_t> Access::getSharing(Dim dim) const {
  ArrayRef<Piece> own = getPieces(dim);
  if (own.empty())
    return 1;
  for (auto [low, high] : llvm::zip(own, own.drop_front()))
    if (!low.wraps || low.divisor * low.extent != high.divisor)
      return std::nullopt;
  return own.back().wraps ? std::nullopt : std::optional(own.front().divisor);
}

AffineMap Access::getUnsharedMap(ArrayRef<Dim> dims) const {
  MLIRContext *context = value.getContext();
  SmallVector<AffineExpr> indices(cast<ShapedType>(value.getType()).getRank(),
                                  getAffineConstantExpr(0, context));
  for (Dim dim : kDims) {
    int64_t sharing = llvm::is_contained(dims, dim) ? *getSharing(dim) : 1;
    for (const Piece &piece : getPieces(dim)) {
      AffineExpr index =
          getExpr(dim, context).floorDiv(piece.divisor / sharing);
      indices[piece.axis] = piece.wraps ? index % piece.extent : index;
    }
  }
  return AffineMap::get(kDims.size(), 0, indices, context);
}

Access Access::getUnshared() const {
  Access unshared = *this;
  for (Dim dim : {Dim::M, Dim::N, Dim::K})
    if (std::optional<int64_t> sharing = getSharing(dim))
      for (Piece &piece : unshared.pieces[llvm::to_underlying(dim)])
        piece.divisor /= *sharing;
  return unshared;
}

bool Access::fixesSize(Dim dim) const {
  return uses(dim) && (!getPieces(dim).front().mayBeShared ||
                       (getPieces(dim).size() == 1 && getSharing(dim) == 1));
}

Type Access::getElementType() const { return getElementTypeOrSelf(value); }

unsigned Access::getElementBits() const {
  Type type = getElementType();
  return type.isInteger(1) ? 8 : type.getIntOrFloatBitWidth();
}

SmallVector<Piece, 2> Access::getRuns(Dim dim) const {
  SmallVector<Piece, 2> runs;
  for (const Piece &piece : getPieces(dim)) {
    if (piece.extent == 1)
      continue;
    int64_t next = 0;
    if (runs.empty() || runs.back().stride == kDynamic || !runs.back().wraps ||
        runs.back().divisor * runs.back().extent != piece.divisor ||
        llvm::MulOverflow(runs.back().stride, runs.back().extent, next) ||
        piece.stride != next) {
      runs.push_back(piece);
      continue;
    }
    Piece &run = runs.back();
    run.extent =
        piece.extent == kDynamic ? kDynamic : run.extent * piece.extent;
    run.wraps = piece.wraps;
  }
  return runs;
}

int64_t Access::getStaticSize(Dim dim) const {
  if (!uses(dim))
    return 1;
  const Piece &last = getPieces(dim).back();
  return last.extent == kDynamic ? kDynamic : last.divisor * last.extent;
}

OpFoldResult Access::createSize(OpBuilder &builder, Location loc,
                                Dim dim) const {
  if (int64_t size = getStaticSize(dim); size != kDynamic)
    return builder.getIndexAttr(size);
  const Piece &last = getPieces(dim).back();
  Value extent =
      isa<MemRefType>(value.getType())
          ? builder.createOrFold<memref::DimOp>(loc, value, last.axis)
          : builder.createOrFold<tensor::DimOp>(loc, value, last.axis);
  return builder.createOrFold<arith::MulIOp>(
      loc, extent, arith::ConstantIndexOp::create(builder, loc, last.divisor));
}

OpFoldResult Access::createBound(OpBuilder &builder, Location loc,
                                 Dim dim) const {
  Value bound = arith::ConstantIndexOp::create(builder, loc, kMaxDimension);
  for (const Piece &piece : getPieces(dim)) {
    if (piece.wraps)
      continue;
    Value covered = builder.createOrFold<arith::MulIOp>(
        loc, builder.createOrFold<memref::DimOp>(loc, value, piece.axis),
        arith::ConstantIndexOp::create(builder, loc, piece.divisor));
    bound = builder.createOrFold<arith::MinUIOp>(loc, bound, covered);
  }
  return bound;
}

std::optional<Dim> Access::getContiguousDim() const {
  for (Dim dim : {Dim::K, Dim::N, Dim::M})
    if (auto runs = getRuns(dim);
        !runs.empty() && runs.front().stride == 1 && runs.front().divisor == 1)
      return dim;
  return std::nullopt;
}

int64_t Access::getAlignment(bool hopeful) const {
  std::optional<Dim> contiguous = getContiguousDim();
  if (!contiguous)
    return 1;
  int64_t alignment =
      std::max<int64_t>(1, getBufferAlignment(value) * 8 / getElementBits());
  auto mustDivide = [&](int64_t amount, int64_t knownFactor) {
    if (amount != kDynamic || !hopeful)
      alignment =
          std::gcd(alignment, amount != kDynamic ? amount : knownFactor);
  };
  mustDivide(offset, 1);
  for (Dim dim : kDims) {
    for (auto [index, run] : llvm::enumerate(getRuns(dim))) {
      if (dim == contiguous && index == 0)
        mustDivide(run.extent, 1);
      else
        mustDivide(run.stride, run.strideFactor);
    }
  }
  return alignment;
}

Value Access::createIsAligned(OpBuilder &builder, Location loc,
                              int64_t alignment) const {
  if (alignment <= getProvenAlignment())
    return nullptr;
  ImplicitLocOpBuilder b(loc, builder);
  Dim contiguous = *getContiguousDim();
  auto metadata = memref::ExtractStridedMetadataOp::create(b, value);
  // A mask, unlike a remainder, also serves for negative strides.
  Value lowBits = arith::ConstantIndexOp::create(b, alignment - 1);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value aligned = arith::ConstantIntOp::create(b, 1, 1);
  auto mustDivide = [&](OpFoldResult amount) {
    Value rest = b.createOrFold<arith::AndIOp>(
        getValueOrCreateConstantIndexOp(b, loc, amount), lowBits);
    aligned = b.createOrFold<arith::AndIOp>(
        aligned,
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, rest, zero));
  };
  mustDivide(metadata.getConstifiedMixedOffset());
  for (Dim dim : kDims) {
    for (auto [index, run] : llvm::enumerate(getRuns(dim))) {
      if (dim != contiguous || index > 0)
        mustDivide(metadata.getConstifiedMixedStrides()[run.axis]);
      else if (run.extent == kDynamic)
        mustDivide(createSize(b, loc, dim));
    }
  }
  return aligned;
}

Value Access::createSuitsTma(OpBuilder &builder, Location loc) const {
  auto type = dyn_cast<MemRefType>(value.getType());
  if (!type || type.getLayout().isIdentity())
    return nullptr;
  ImplicitLocOpBuilder b(loc, builder);
  Value suits;
  for (Dim dim : kDims) {
    for (const Piece &run : getRuns(dim)) {
      if (run.stride != kDynamic)
        continue;
      Value stride = memref::ExtractStridedMetadataOp::create(b, value)
                         .getStrides()[run.axis];
      Value highBits = arith::ConstantIndexOp::create(
          b, -kTmaStrideLimitBytes * 8 / getElementBits());
      Value excess = arith::AndIOp::create(b, stride, highBits);
      Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, excess,
                                         arith::ConstantIndexOp::create(b, 0));
      suits = suits ? arith::AndIOp::create(b, suits, fits) : fits;
    }
  }
  return suits;
}

/// The access that knows most about the size of `dim`. If each only bounds it,
/// the least bound is a size that they all agree on.
static const Access &getWitness(ArrayRef<Access> accesses, Dim dim) {
  const Access *witness =
      llvm::max_element(accesses, [&](const Access &x, const Access &y) {
        auto rank = [&](const Access &access) {
          bool fixes = access.fixesSize(dim);
          return std::tuple(access.uses(dim), fixes,
                            fixes ? access.getStaticSize(dim) != kDynamic
                                  : access.getSharing(dim).has_value());
        };
        return rank(x) < rank(y);
      });
  for (const Access &access : accesses)
    if (!witness->fixesSize(dim) && access.uses(dim) &&
        access.getSharing(dim) && access.getStaticSize(dim) != kDynamic &&
        access.getStaticSize(dim) < witness->getStaticSize(dim))
      witness = &access;
  return *witness;
}

int64_t splitk::getStaticSize(ArrayRef<Access> accesses, Dim dim) {
  return getWitness(accesses, dim).getStaticSize(dim);
}

OpFoldResult splitk::createSize(OpBuilder &builder, Location loc,
                                ArrayRef<Access> accesses, Dim dim) {
  return getWitness(accesses, dim).createSize(builder, loc, dim);
}

SmallVector<Access> IndexedOpInterface::getAccesses() {
  SmallVector<Access> accesses;
  for (auto [operand, map, role] :
       llvm::zip(getIndexedOperands(), getFullMaps(), getRoles()))
    accesses.push_back(*Access::get(operand, map, role));
  return accesses;
}
