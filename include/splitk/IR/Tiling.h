//===- Tiling.h - What follows from a plan --------------------------------===//
//
// The verifier, the planner and the lowerings all take a kernel's threads,
// shared memory and register layouts from here, so they cannot disagree.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_IR_TILING_H
#define SPLITK_IR_TILING_H

#include "splitk/IR/Plan.h"
#include "splitk/IR/Problem.h"

namespace mlir::splitk {

/// An operand's part of a stage, as the instructions see it after any swap. It
/// has `dim` as its rows and K as its columns.
struct OperandTile {
  /// Among the product's operands, in which A is 0 and B is 1.
  unsigned operand;
  /// M on the side of the product's A, N on that of its B.
  Dim dim;
  /// 0 if that side gives the instruction its M, and 1 if its N.
  unsigned index;
  const Storage *storage;
  /// Along `dim`, in elements of the product.
  int64_t blockExtent, warpExtent;
  int64_t alignment;
  /// The block's K tile.
  int64_t depth;
  /// Whether a region reads it, and not the instructions.
  bool isDecoded;
  /// Whether its rows are those of a group, from a list.
  bool isGathered;
  /// Whether TMA brings it, and whether that or the instructions need it in
  /// `getBoxes`.
  bool isMapped, isBoxed;
  /// Whether it is A or a B, and not a side input.
  bool isFactor = true;
  /// The blocks of a cluster that each bring a part of it to all, and the
  /// distance between their ranks.
  int64_t sharers = 1, sharerStride = 1;

  /// In elements of the operand.
  int64_t getRows() const;
  int64_t getColumns() const {
    return std::max<int64_t>(1, depth / storage->depthSharing);
  }
  /// From a position in the product's tile to one in this.
  LinearMap getSharingMap() const;

  /// Whether shared memory holds it in lines along K, or else along `dim`.
  bool isAlongK() const { return storage->contiguous != dim; }
  int64_t getLineLength() const {
    return isAlongK() ? getColumns() : getRows();
  }
  int64_t getLines() const { return isAlongK() ? getRows() : getColumns(); }
  Boxes getBoxes() const {
    return {getRows(), getColumns(), storage->elementBits, !isAlongK()};
  }
  int64_t getBytes() const {
    return llvm::divideCeilSigned(
        getRows() * getColumns() * storage->elementBits, 8);
  }
  /// Elements in one copy by a thread.
  int64_t getCopyWidth() const { return std::min(alignment, getLineLength()); }
  /// The same if it is realigned.
  int64_t getChunkWidth() const { return 128 / storage->elementBits; }
};

/// Where the parts of a kernel keep what, in bytes.
struct SharedMemoryMap {
  int64_t ringBytes = 0;
  int64_t exchangeOffset = 0, exchangeBytes = 0;
  /// A cluster's barrier, and what the combine needs for itself.
  int64_t barrierOffset = 0, combineOffset = 0;
  /// Where the warps of row reductions meet.
  int64_t reductionOffset = 0;
  /// A grouped schedule's lists come last.
  int64_t routingOffset = 0;
  int64_t totalBytes = 0;

  bool exchangeReusesStages() const { return exchangeOffset < ringBytes; }
};

/// Borrows a problem and a plan whose tiles divide each other.
class Tiling {
public:
  Tiling(const Problem &problem, const Plan &plan)
      : problem(problem), plan(plan) {}

  const Problem &getProblem() const { return problem; }
  const Plan &getPlan() const { return plan; }

  /// The factors that give the instruction its M and its N.
  OperandTile getRowOperand() const { return getOperand(0); }
  OperandTile getColumnOperand() const { return getOperand(1); }
  std::array<OperandTile, 2> getOperands() const {
    return {getOperand(0), getOperand(1)};
  }
  /// What a stage holds: the factors that are staged, and the side inputs. The
  /// tiles that TMA brings come first.
  SmallVector<OperandTile, 4> getStagedTiles() const;
  /// The types of the instructions, before any swap. Their sums may be narrower
  /// than the total that they are folded into.
  Arithmetic getMmaArithmetic() const;

  /// The threads that hold sums. A producer warp comes after them.
  int64_t getSumThreads() const;
  int64_t getThreads() const;
  int64_t getSumsPerThread() const {
    return problem.sums * plan.block.m * plan.block.n * plan.getWarpsAlongK() /
           getSumThreads();
  }
  /// 32-bit registers for sums, with the copies that serial slices and
  /// promotion keep, and how many a thread can have at all.
  int64_t getSumRegisters() const;
  int64_t getRegisterLimit() const;

  /// Whether threads copy `operand` with `cp.async`.
  bool isCopiedAsync(const OperandTile &operand) const;
  /// Whether it is too misaligned for that, but they could copy the 16-byte
  /// chunks that its lines overlap, and move the lines into place. A stage then
  /// ends with a tile for the first chunks: the `heads` of `splitk.fill`.
  bool canRealign(const OperandTile &operand) const;
  /// Whether there are such operands, and the chip has room for their heads.
  bool hasHeads() const;
  bool isRealigned(const OperandTile &operand) const {
    return canRealign(operand) && hasHeads();
  }
  /// The most copies that each thread of a producer makes for one stage, and
  /// how many pass through its registers.
  int64_t getCopies(const OperandTile &operand) const;
  int64_t getRegisterCopies(const OperandTile &operand) const;

  /// Whether one TMA copy takes all the boxes of `operand`, through a third
  /// dimension of the tensor map that counts them.
  bool stacksBoxes(const OperandTile &operand) const;
  /// Whether the last tile along M or N moves back to end with the operands.
  /// TMA is several times slower to make up a line of zeros than to load one.
  bool shiftsLastTile(Dim dim) const;

  /// The fewest and the most K tiles in one work item, if that is known.
  int64_t getMinSteps() const;
  std::optional<int64_t> getMaxSteps() const;
  /// Whether each stage is filled at most once for each work item.
  bool fitsInStages() const;

  RingLayout getRingLayout(bool withHeads = false) const;
  /// `accesses` are the product's. `sums` is the main loop's layout.
  RingType getRingType(ArrayRef<Access> accesses, const TileLayout &sums,
                       bool withHeads) const;
  SharedMemoryMap getSharedMemory(bool withHeads) const;
  SharedMemoryMap getSharedMemory() const {
    return getSharedMemory(hasHeads());
  }
  /// A slot of eight bytes for each row reduction, row and warp.
  int64_t getReductionBytes() const;

  /// A sum does not care which k is in which slot of an instruction, if the two
  /// factors agree. So where a factor is packed along K, each thread takes
  /// neighbours: this sends the low bits of a fragment's column to the k that
  /// it holds. It depends on the operands and on how K is cut, but never on M.
  LinearMap getDepthOrder() const;
  /// Where each of a warp's registers for `depth` of a factor lies in the
  /// product, with the rows of `operand` as its rows. `sums` is as the
  /// instructions see it.
  TileLayout getFactorPositions(const OperandTile &operand,
                                const TileLayout &sums, int64_t depth) const;

  /// The most neighbours along the output that the main loop can leave in one
  /// thread.
  int64_t getLongestRun() const;
  /// The same for a whole warp, among which shuffles can move them.
  int64_t getWarpRun() const;
  /// The lanes of a tensor core instruction that differ only along the output.
  int64_t getLanesAlongOutput() const;
  /// Elements in one store by this kernel.
  int64_t getStoreWidth() const;
  /// Whether the sums pass through shared memory.
  bool needsExchange() const;
  /// The blocks of a cluster that get a part of the tile.
  int64_t getOwners() const;

  /// The layouts of one sum after the main loop and after the exchange, with M
  /// as the rows.
  TileLayout getSumLayout() const;
  TileLayout getExchangedLayout() const;
  /// Whether the main loop can leave its sums in `layout`.
  bool canProduce(const TileLayout &layout) const;

private:
  OperandTile getOperand(unsigned index) const;
  SharedType getSharedType(const OperandTile &operand, const Access &access,
                           const TileLayout &sums) const;
  LinearMap getRowOrder() const;
  TileLayout getSumLayout(int64_t columnRun) const;

  const Problem &problem;
  const Plan &plan;
};

/// The low registers of `layout` that make up to 16 bytes.
LinearMap getVectorRegisters(const TileLayout &layout, unsigned elementBytes);

/// The positions of `layout` in the order in which memory takes them fastest
/// from its threads: each thread's vector, then the threads, then the rest.
LinearMap getTransferOrder(const TileLayout &layout, unsigned elementBytes);

} // namespace mlir::splitk

#endif // SPLITK_IR_TILING_H
