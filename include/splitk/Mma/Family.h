//===- Family.h - A family of multiply instructions -----------------------===//
//
// A family answers all that depends on how a stage is multiplied: which plans
// are legal, where operands and sums lie, what is worth trying, what it costs,
// and which ops do it. The verifier, the planner and the lowerings only ask.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_MMA_FAMILY_H
#define SPLITK_MMA_FAMILY_H

#include "splitk/IR/Limits.h"
#include "splitk/IR/Tiling.h"
#include "splitk/IR/WarpOps.h"

namespace mlir::splitk {

class KernelBuilder;

/// A run of instructions on one stage.
struct Multiply {
  const Tiling &tiling;
  /// The stage's shared tiles, for the instruction's M and N, as far as it
  /// reads them itself.
  ValueRange tiles;
  /// Brings some of each warp's K of a factor into the registers of
  /// `getFragmentLayout`.
  function_ref<Value(const OperandTile &, int64_t first, int64_t depth)> load;
  /// The accumulators, which are null to start from zero, and their type.
  Value sum;
  TileType type;
  /// The range of each warp's K.
  int64_t first, depth;
};

/// What `splitk.async_mma` and `splitk.mma_wait` mean for one family.
class AsyncMmaOps {
public:
  virtual ~AsyncMmaOps() = default;
  virtual LogicalResult verify(AsyncMmaOp op) const = 0;
  virtual Violation checkChip(const Chip &chip) const = 0;

  /// These take a register tile as its words and a shared one as its buffer,
  /// and return the result's words.
  virtual SmallVector<Value> lower(KernelBuilder &b, AsyncMmaOp op,
                                   ValueRange a, Value factorB,
                                   ValueRange sum) const = 0;
  virtual SmallVector<Value> lower(KernelBuilder &b, MmaWaitOp op,
                                   ValueRange sum) const = 0;
};

/// A number of the cost model, and its value until it is fitted to timings.
struct FittedConstant {
  StringLiteral name;
  double guess;
};

class MmaFamily {
public:
  /// In the order in which the search tries them.
  static ArrayRef<const MmaFamily *> getAll();
  virtual ~MmaFamily() = default;

  /// The value of `main_loop` that pins it.
  virtual StringRef getName() const = 0;
  /// How stages are filled unless a plan says otherwise.
  virtual Fill getUsualFill() const { return Fill::Threads; }
  /// The warps that share a plan's `warp` tile.
  virtual int64_t getWarps() const { return 1; }
  /// Whether the instruction itself reads operand `index` of a stage, which
  /// must then lie in `Boxes`.
  virtual bool readsSharedMemory(unsigned index) const { return false; }

  //===--------------------------------------------------------------------===//
  // Legality
  //===--------------------------------------------------------------------===//

  /// Checks the chip, the types and their storage. The tiles are not set yet.
  virtual Violation checkOperands(const Tiling &tiling) const = 0;
  /// Checks tiles that divide each other.
  virtual Violation checkTiles(const Tiling &tiling) const = 0;
  /// The registers that must remain beside the sums, or 0 if sums may spill.
  virtual int64_t getReservedRegisters(const MmaPlan &plan) const { return 0; }

  //===--------------------------------------------------------------------===//
  // Layouts
  //===--------------------------------------------------------------------===//

  /// The least part of a `warp` tile that its threads hold, which repeats.
  virtual TileLayout getAccumulatorLayout(const Tiling &tiling) const = 0;
  /// The most neighbours along the rows of `operand` that one thread can sum.
  virtual int64_t getLongestRun(const Tiling &tiling,
                                const OperandTile &operand) const = 0;
  /// The permutation of a tile's low columns that makes runs of `run`.
  virtual LinearMap dealColumns(int64_t run) const { return {}; }
  /// Whether the factors' rows and k may go to its registers in any order.
  virtual bool takesAnyOrder() const { return false; }
  /// The registers into which `depth` of operand `index` is loaded for `sums`.
  virtual TileLayout getFragmentLayout(const MmaPlan &plan,
                                       const TileLayout &sums, unsigned index,
                                       int64_t depth, unsigned bits) const = 0;

  //===--------------------------------------------------------------------===//
  // Search
  //===--------------------------------------------------------------------===//

  /// Whether to try it unasked, on `arithmetic`. In batch-invariant mode, all
  /// that are tried for some types must round alike.
  virtual bool isWorthTrying(const Problem &problem,
                             const Arithmetic &arithmetic, const Chip &chip,
                             bool batchInvariant) const = 0;
  /// Whether a pinned `instruction` means this family, if no earlier one.
  virtual bool hasShape(const TileShape &instruction) const = 0;
  /// The instruction to start from, within a pinned tile if there is one.
  virtual TileShape getInstruction(const Arithmetic &arithmetic,
                                   const Chip &chip,
                                   std::optional<TileShape> room) const = 0;
  /// The smallest block tile that is worth trying, and the greatest depth.
  virtual TileShape getLeastBlock(const TileShape &instruction) const {
    return instruction;
  }
  virtual int64_t getMostDepth(unsigned bits) const { return 4096 / bits; }
  /// The `warp` tiles to try for the plan's block, at most `mostAlongK` deep.
  virtual SmallVector<TileShape> cutBlock(const Tiling &tiling, PlanAttr pins,
                                          int64_t mostAlongK) const = 0;
  /// The instruction to take once the `warp` tile is known.
  virtual TileShape fitInstruction(const MmaPlan &plan) const {
    return plan.instruction;
  }
  /// The most elements of K whose fp8 products it sums within the error bound.
  virtual int64_t getLongestFp8Sum() const { return kMaxTileExtent; }

  /// The positive numbers that `getStepClocks` needs.
  virtual ArrayRef<FittedConstant> getConstants() const { return {}; }
  /// How long one block occupies its multiprocessor with one K tile, if copying
  /// the tile takes `copyClocks` of its instruction slots. `constants` has a
  /// value for each of `getConstants`.
  virtual double getStepClocks(const Tiling &tiling, double copyClocks,
                               ArrayRef<double> constants) const = 0;

  //===--------------------------------------------------------------------===//
  // Code
  //===--------------------------------------------------------------------===//

  /// Builds the warp-level ops of `multiply`, and returns the new accumulators.
  virtual Value build(KernelBuilder &b, const Multiply &multiply) const = 0;
  /// Whether `build` leaves a `splitk.async_mma` for the caller to wait for.
  virtual bool leavesInFlight() const { return false; }
  /// Null if the family has no asynchronous instruction.
  virtual const AsyncMmaOps *getAsyncOps() const { return nullptr; }
};

/// `splitk.warp_mma`, which the families that multiply registers share. The
/// lowering takes tiles as their words, and returns the result's.
LogicalResult verifyWarpMma(WarpMmaOp op);
SmallVector<Value> lowerWarpMma(KernelBuilder &b, WarpMmaOp op, ValueRange a,
                                ValueRange factorB, ValueRange sum);

} // namespace mlir::splitk

#endif // SPLITK_MMA_FAMILY_H
