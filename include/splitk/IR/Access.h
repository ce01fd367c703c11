//===- Access.h - How a product indexes one operand -----------------------===//

#ifndef SPLITK_IR_ACCESS_H
#define SPLITK_IR_ACCESS_H

#include "splitk/IR/Dialect.h"

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

#include <array>
#include <optional>
#include <string>

namespace mlir::splitk {

inline constexpr std::array kDims = {Dim::Batch, Dim::M, Dim::N, Dim::K,
                                     Dim::Slice};

StringRef getName(Dim dim);
AffineExpr getExpr(Dim dim, MLIRContext *context);

/// The step between neighbours along `dim` in a tile that has M as its rows.
inline uint32_t getUnit(std::optional<Dim> dim) {
  return dim == Dim::M ? kRow : kColumn;
}

/// The part of a dimension that one axis of an operand holds: the index along
/// the axis is `coordinate / divisor % extent`.
struct Piece {
  unsigned axis;
  /// A number that divides the stride even if that is dynamic.
  uint16_t strideFactor;
  /// Whether the modulo can change an index. If not, the dimension ends here.
  bool wraps;
  /// Whether the operand's role lets the dimension share its elements.
  bool mayBeShared;
  int64_t divisor;
  /// These two may be `ShapedType::kDynamic`.
  int64_t extent;
  int64_t stride;

  bool operator==(const Piece &) const = default;
};

/// How diagnostics name an operand, and how it may be indexed.
struct OperandRole {
  std::string name;
  SmallVector<Dim, 4> required;
  SmallVector<Dim, 4> optional;
  /// The dimensions along which elements of the product may share an element.
  SmallVector<Dim, 4> shared = {};
  /// Whether a region takes it whole.
  bool isTable = false;
};

/// An operand with its indexing map taken apart. A tensor is taken to be stored
/// as bufferization will store it. A scalar and a table use no dimension.
class Access {
public:
  /// `map` is from all five dimensions. Fails, through `emitError` if that is
  /// given, unless it reaches each element as often as `role` allows.
  static FailureOr<Access>
  get(Value value, AffineMap map, const OperandRole &role = {},
      function_ref<InFlightDiagnostic()> emitError = nullptr);

  Value getValue() const { return value; }
  Type getElementType() const;
  unsigned getElementBits() const;

  bool uses(Dim dim) const { return !getPieces(dim).empty(); }
  /// The least significant piece comes first.
  ArrayRef<Piece> getPieces(Dim dim) const {
    return pieces[llvm::to_underlying(dim)];
  }
  /// The pieces as memory sees them: those that follow on from each other are
  /// joined, and those of extent one are left out.
  SmallVector<Piece, 2> getRuns(Dim dim) const;

  /// How many neighbours along `dim` share each element. Nothing if the map
  /// does more than divide `dim` by that.
  std::optional<int64_t> getSharing(Dim dim) const;
  /// The map under which each of `dims`, which must have a sharing, counts
  /// elements of the operand.
  AffineMap getUnsharedMap(ArrayRef<Dim> dims) const;
  /// The operand under that map, for all dimensions but the batch that have
  /// one. Its sizes and alignments count its own elements.
  Access getUnshared() const;
  /// Whether `dim` has the size below, and not merely one that needs no more.
  bool fixesSize(Dim dim) const;

  /// May be `ShapedType::kDynamic`. One for a dimension that is not used.
  int64_t getStaticSize(Dim dim) const;
  OpFoldResult createSize(OpBuilder &builder, Location loc, Dim dim) const;
  /// A number below which each coordinate along `dim` has an element, and which
  /// is at least the product's size.
  OpFoldResult createBound(OpBuilder &builder, Location loc, Dim dim) const;

  /// The dimension along which neighbours are next to each other in memory.
  std::optional<Dim> getContiguousDim() const;

  /// The most elements, up to 16 bytes, that one aligned access can take along
  /// the contiguous dimension: if dynamic sizes and strides all turn out well,
  /// and whatever they turn out to be.
  int64_t getPossibleAlignment() const { return getAlignment(true); }
  int64_t getProvenAlignment() const { return getAlignment(false); }

  /// Builds the condition under which accesses of `alignment` elements are
  /// right. Returns null if no dynamic size, stride or offset has a say.
  Value createIsAligned(OpBuilder &builder, Location loc,
                        int64_t alignment) const;

  /// Builds the condition under which TMA takes the dynamic strides. Returns
  /// null if it takes any that the type allows.
  Value createSuitsTma(OpBuilder &builder, Location loc) const;

private:
  int64_t getAlignment(bool hopeful) const;

  Value value;
  /// In elements, and possibly dynamic.
  int64_t offset = 0;
  std::array<SmallVector<Piece, 1>, kDims.size()> pieces;
};

/// The regions that a product may have ahead of its epilogue.
enum class FactorRegion : uint8_t { DecodeA, DecodeB, Fold };
inline constexpr std::array kFactorRegions = {
    FactorRegion::DecodeA, FactorRegion::DecodeB, FactorRegion::Fold};

StringRef getName(FactorRegion region);
/// The dimensions that its elements have.
ArrayRef<Dim> getDims(FactorRegion region);
/// The one that decodes the factor whose rows run along `dim`.
inline FactorRegion getDecode(Dim dim) {
  return dim == Dim::M ? FactorRegion::DecodeA : FactorRegion::DecodeB;
}

/// The size of `dim` as the first of `accesses` that knows it has it.
int64_t getStaticSize(ArrayRef<Access> accesses, Dim dim);
OpFoldResult createSize(OpBuilder &builder, Location loc,
                        ArrayRef<Access> accesses, Dim dim);

} // namespace mlir::splitk

#include "splitk/IR/Interfaces.h.inc"

#endif // SPLITK_IR_ACCESS_H
