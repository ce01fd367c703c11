//===- Dimensions.h - From loops to batch, M, N and K ---------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DIMENSIONS_H
#define SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DIMENSIONS_H

#include "Index.h"
#include "LoopSpace.h"

#include "splitk/IR/GemmOps.h"

namespace mlir::splitk {

/// Whether a tensor or a memref of `type` can be an operand of a product.
bool isStridedInGlobalMemory(Type type);

/// An operand of a `splitk.gemm`, with its map from all five dimensions.
struct Operand {
  View view;
  AffineMap map;
};

/// The loops that make up each dimension of a product.
class Dimensions {
public:
  /// Sorts loops by which of the three use them. Fails unless the three can
  /// then be indexed. K takes the order that its loops have in `kOrder`.
  static std::optional<Dimensions> get(const LoopSpace &space, const View &a,
                                       const View &b, const View &output,
                                       const Indexing &kOrder);

  /// These dimensions, but with `dim` made of `axis`.
  Dimensions with(Dim dim, const Axis &axis) const;

  /// These dimensions, but with `leaf` in none of them: it stands still at
  /// `value`, and what it indexes is sliced.
  Dimensions fix(Loop leaf, int64_t value) const;
  /// Where the fixed loop stands, if `indexing` has it.
  std::optional<int64_t> getFixedValue(const Indexing &indexing) const;

  /// Whether each dimension has the same loops in both.
  bool hasLoopsOf(const Dimensions &other) const;
  Axis getLeaves(Dim dim) const;
  /// May be `ShapedType::kDynamic`.
  int64_t getSize(Dim dim) const;
  bool contains(Dim dim, Loop leaf) const;

  /// The digits along each axis. Fails if one would divide by a dynamic size.
  std::optional<Indices> getIndices(const Indexing &indexing) const;

  /// Whether `view`, perhaps reshaped, can be an operand of the product.
  bool canIndex(const View &view) const;

  /// Reshapes `view` until each axis holds one piece of one dimension.
  Operand createOperand(ImplicitLocOpBuilder &b, const View &view) const;

private:
  /// Neighbouring loops of one dimension.
  struct Run {
    Dim dim = Dim::Batch;
    size_t begin = 0, end = 0;
    /// If so, it has only the fixed loop.
    bool isFixed = false;
  };
  struct Fixed {
    Loop leaf;
    int64_t value;
  };
  /// A cast to the sizes that the loops know, an expansion and a collapse.
  struct Reshaping {
    SmallVector<int64_t> refined, expanded;
    SmallVector<ReassociationIndices> expansion, collapse;
    /// One for each axis at the end.
    SmallVector<Run> runs;
  };

  explicit Dimensions(const LoopSpace &space) : space(&space) {}

  int64_t getSize(Run run) const;
  AffineExpr getIndex(Run run, MLIRContext *context) const;
  bool usesWholeDimensions(const Indexing &indexing) const;
  SmallVector<Run> getRuns(const Axis &axis) const;
  LogicalResult joinDynamicRuns(Reshaping &reshaping) const;
  std::optional<Reshaping> getReshaping(const View &view) const;

  const LoopSpace *space;
  std::array<Axis, kDims.size()> loops;
  std::optional<Fixed> fixed;
};

/// Sets the maps of `op` unless they are those that it has anyway. `maps` use
/// none of `unitDims`.
void setMaps(GemmOp op, SmallVector<AffineMap> maps, ArrayRef<Dim> unitDims);

/// Gives `result` the shape of `original`, by undoing the views that
/// `createOperand` made `reshaped` with.
Value restoreShape(ImplicitLocOpBuilder &b, Value result, Value reshaped,
                   Value original);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOSPLITK_DIMENSIONS_H
