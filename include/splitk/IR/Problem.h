//===- Problem.h - What a plan has to fit ---------------------------------===//

#ifndef SPLITK_IR_PROBLEM_H
#define SPLITK_IR_PROBLEM_H

#include "splitk/IR/Access.h"
#include "splitk/IR/Dialect.h"
#include "splitk/Target/Chip.h"

#include <optional>
#include <string>

namespace mlir::splitk {

/// Why something cannot be done, with the nearest thing that can. Empty if
/// there is nothing against it.
using Violation = std::optional<std::string>;

/// The types of a multiply-add.
struct Arithmetic {
  Type a, b, sum;
  GemmFlags flags = GemmFlags::None;

  bool has(GemmFlags flag) const { return bitEnumContainsAny(flags, flag); }

  /// The same with A and B exchanged.
  Arithmetic swapped() const;

  /// Of the wider factor.
  unsigned getFactorBits() const {
    return std::max(a.getIntOrFloatBitWidth(), b.getIntOrFloatBitWidth());
  }
  bool isFp8() const { return a.isFloat(8) || b.isFloat(8); }

  /// The types in which the sums between two folds are exact, or else these.
  /// Tensor cores have no i64, but a K tile of bytes cannot overflow an i32.
  Arithmetic betweenFolds() const;

  /// The rows of the MMA table for these types that `chip` has, or any chip if
  /// it is null. The fastest comes last.
  SmallVector<const MmaInstruction *, 4>
  getInstructions(const Chip *chip) const;

  /// Whether `chip`, or any chip if it is null, has an `mma.sync` of `shape`
  /// for these types. The scalar instruction counts too.
  Violation checkInstruction(const TileShape &shape, const Chip *chip) const;

  /// Such as "bf16 * bf16 into f32".
  std::string describe() const;
};

/// What matters to a plan about how one operand lies in memory. Where elements
/// of the product share one of the operand, all but the sharing is counted in
/// the operand's own.
struct Storage {
  /// The sharing along a dimension that does not index the operand.
  static constexpr int64_t kAll = int64_t{1} << 31;

  unsigned elementBits = 32;
  std::optional<Dim> contiguous;
  /// In elements, as `Access` defines them.
  int64_t possibleAlignment = 1;
  int64_t provenAlignment = 1;
  /// Whether each dimension has a single stride, and one that TMA takes.
  bool hasPlainStrides = true;
  /// Whether a static stride lets its lines start in the middle of a cache
  /// line, or even of a sector.
  bool straddlesLines = false, straddlesSectors = false;
  /// Whether its tiles pass through shared memory. If not, each thread loads
  /// what it needs.
  bool isStaged = true;
  /// The neighbours along M or N, and along K, that share an element.
  int64_t rowSharing = 1, depthSharing = 1;

  /// For each element of the product.
  double getBitsPerElement() const {
    return 1.0 * elementBits / rowSharing / depthSharing;
  }

  bool operator==(const Storage &) const = default;
};

/// A staged input of a `FactorRegion`, other than A and B.
struct SideInput {
  unsigned operand;
  /// Its tile has this as its rows, and K as its columns.
  Dim dim;
  Storage storage;
};

/// A rough count of the instructions that a region takes for each element.
struct RegionCost {
  double instructions = 0;
  /// The ops that it adds to a kernel's code.
  int64_t ops = 0;
  /// Its `splitk.row_reduce`s, and the instructions of all of them.
  int64_t reductions = 0;
  double reducingInstructions = 0;

  static RegionCost get(ProductOpInterface op, FactorRegion region,
                        function_ref<bool(unsigned)> isStaged);
};

struct Fold {
  int64_t period;
  /// The type of one period's sum.
  Type sum;
  RegionCost cost;
};

/// A product or a reduction without its values. Sizes may be dynamic.
struct Problem {
  enum class Kind : uint8_t { Gemm, PartialGemm, Reduce };

  /// `op` is a `gemm`, `partial_gemm`, `reduce` or `main_loop`.
  static Problem get(Operation *op);

  Kind kind = Kind::Gemm;
  int64_t batch = 1, m = 1, n = 1, k = 1;
  /// The slices that a `partial_gemm` writes or a `reduce` reads.
  int64_t slices = 1;
  /// If there is a grouping, `groups` takes the place of `batch`.
  std::optional<Grouping> grouping;
  int64_t groups = 1;
  /// With the factors as they are decoded.
  Arithmetic arithmetic;
  /// For a reduction, `a` is the partial sums.
  Storage a, b, d;
  std::optional<RegionCost> decodeA, decodeB;
  std::optional<Fold> fold;
  SmallVector<SideInput, 0> sides;
  /// With two sums: the second B's operand, and whether `b` describes both.
  int64_t sums = 1;
  unsigned secondB = 0;
  bool hasAlikeBs = true;
  /// For batch invariance: whether B is the same for any number of tokens.
  bool hasFixedB = true;
  /// Whether every operand steps evenly along M, and along N, so that a tile
  /// can start anywhere.
  bool isEvenAlongM = false, isEvenAlongN = false;

  bool hasRegions() const { return decodeA || decodeB || fold; }
  /// The types in which instructions sum a period, if the plan has one.
  Arithmetic getArithmeticBetweenFolds() const;
  /// The most tiles of `rows` that M makes in each batch, if it is static.
  int64_t getMostRowTiles(int64_t rows) const;
  int64_t getSize(Dim dim) const;
  unsigned getSumBytes() const {
    return arithmetic.sum.getIntOrFloatBitWidth() / 8;
  }
  /// The dimension along which the output is stored, for vectors and for tiles
  /// of a reduction.
  Dim getOutputDim() const { return d.contiguous == Dim::M ? Dim::M : Dim::N; }

  /// One line that tells problems apart.
  std::string describe() const;
};

} // namespace mlir::splitk

#endif // SPLITK_IR_PROBLEM_H
