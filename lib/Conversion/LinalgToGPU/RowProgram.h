//===- RowProgram.h - Linalg ops that share one kernel --------------------===//
//
// Each reduction of a program takes `columns` elements to each of `rows`
// results. Every other op computes a value for each row, or for each element.
// All count these in the row-major order of their own loops, whatever shape
// those have, so that a value never leaves its thread except by a reduction.
// A program without reductions has one column.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPROGRAM_H
#define SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPROGRAM_H

#include "RowStage.h"

namespace mlir::splitk {

/// What the elements of a buffer, or the points of an op, correspond to.
enum class Level : uint8_t { Row, Element, Neither };

/// A constant times some dynamic sizes, which have numbers.
struct Extent {
  int64_t factor = 1;
  SmallVector<unsigned, 2> unknowns;

  bool operator==(const Extent &) const = default;
  Extent operator*(const Extent &other) const;
  int64_t getStatic() const {
    return unknowns.empty() ? factor : ShapedType::kDynamic;
  }
};

class RowProgram {
public:
  struct Step : RowStage {
    /// A reduction has the level of its points, which are elements.
    Level level = Level::Row;
    /// How many of the loops count rows, unless one counts columns too.
    std::optional<unsigned> numRowLoops = std::nullopt;
  };

  /// A buffer that a step reads or writes.
  struct Use {
    OpOperand *operand;
    const Step *step;
    Level level;
    bool reads, writes;
    /// The first use of the same elements, which loads and stores for all.
    const Use *home = nullptr;
    /// The earlier write that this one reads, if there is one.
    const Use *producer = nullptr;
    bool isLoaded = false, isForwarded = false, isStored = false;

    Value getBuffer() const { return operand->get(); }
    /// In memory, where an i1 takes a byte.
    int64_t getElementBits() const;
  };

  /// Returns null if one kernel cannot do what `stages` do in turn.
  static std::unique_ptr<RowProgram> get(ArrayRef<RowStage> stages);

  const Use *findUse(OpOperand &operand) const;
  /// The loop of `step` along which a thread's runs lie, if it has runs.
  std::optional<unsigned> getRunLoop(const Step &step) const;
  /// The uses through which the kernel touches memory.
  SmallVector<const Use *> getAccesses() const;

  std::vector<Step> steps;
  std::vector<Use> uses;
  Extent rows, columns;
  /// Whether a thread's runs hold neighbouring rows, and not columns.
  bool runsAcrossRows = true;

private:
  LogicalResult placeSteps();
  void connectUses();
  bool keepsOrderOfAliases() const;
  bool fitsInKernel() const;
  bool isUsedElsewhere(Value buffer) const;
};

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_LINALGTOGPU_ROWPROGRAM_H
