//===- KernelBuilder.h - Small builders for kernels -----------------------===//

#ifndef SPLITK_BUILDER_KERNELBUILDER_H
#define SPLITK_BUILDER_KERNELBUILDER_H

#include "splitk/Builder/Int.h"
#include "splitk/IR/BlockOps.h"

namespace mlir::splitk {

using Values = SmallVector<Value>;

/// Lets a lowering read like the kernel that it emits: a C++ `for` unrolls, and
/// `loop` and `when` emit `scf` ops.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, which stands in a `gpu.func`.
  explicit KernelBuilder(Operation *op, Listener *listener = nullptr);

  const KernelShape &getKernel() const { return kernel; }
  /// Whether the op being lowered may run more than once in a block.
  bool isInLoop() const { return inLoop; }

  Int wrap(Value value) { return {*this, value}; }
  Int i32(int64_t constant) { return {*this, getI32Type(), constant}; }
  Int i64(int64_t constant) { return {*this, getI64Type(), constant}; }
  Int boolean(bool constant) { return {*this, getI1Type(), constant}; }
  Value zero(Type type);
  /// A memref for an i32 of each thread's own, set where the kernel starts.
  Value variable(int64_t initial);

  Int thread();
  /// All lanes must ask together.
  Int warp();
  /// The block's rank in its cluster, and among those there that share its
  /// tile.
  Int clusterRank();
  Int sliceRank();
  /// The same place as `pointer` in the shared memory of block `rank`.
  Value inBlock(Value pointer, Int rank);

  /// Sends the i32 `input` through `map`, ignoring any higher bits.
  Int apply(const LinearMap &map, Int input);
  /// The position of what this thread holds in register 0 of `layout`.
  Int position(const TileLayout &layout);
  /// Whether this thread is among those of its block that `threads` maps.
  Int isIn(const LinearMap &threads);
  /// Whether it is also the first of those that `threads` does not tell apart.
  Int isFirstIn(const LinearMap &threads);
  /// The same two for a layout, which may leave out blocks of a cluster too.
  Int isIn(const TileLayout &layout);
  Int isFirstHolder(const TileLayout &layout);

  void when(Int condition, function_ref<void()> body);
  /// The values of `body` if `condition` holds, and else `otherwise`.
  Values when(Int condition, function_ref<Values()> body, ValueRange otherwise);
  /// Runs `body` on 0 to `count` - 1, each time with the values that it
  /// returned the time before.
  Values loop(Int count, ValueRange initial,
              function_ref<Values(Int, ValueRange)> body);

  /// Stops LLVM and ptxas from unrolling the loop that is being built.
  void keepLoopRolled();

  /// Waits for the block's first `threads` threads, which must all call it.
  void barrier(int64_t threads);
  void barrier() { barrier(kernel.threads); }
  void syncWarp();
  /// The i32 `value` of lane `lane` modulo `width`, in this run of that many.
  Int readLane(Value value, Int lane, int64_t width = kLanes);
  /// The `value` of the lane whose number differs in the bits of `distance`.
  Value swapLanes(Value value, int64_t distance);
  /// Must come before each thread's first access to global memory.
  void waitForPreviousKernel();

  /// A pointer into a row of memory, in the NVVM address space that it lies in.
  Value address(Value buffer, Int index);

  /// Emits one instruction that NVVM lacks, as a side effect.
  Value inlinePtx(Type result, StringRef instruction, StringRef constraints,
                  ValueRange operands);

  /// The 32-bit `value`, of which LLVM knows nothing, not even that it is ready
  /// any sooner.
  Value launder(Value value);

  Values unpack(Value tile);
  Value pack(Type tile, ValueRange elements);

  Value add(Value x, Value y);
  Values add(ValueRange x, ValueRange y);
  /// Widens or narrows a float to a float, or a signed integer to an integer.
  Value convert(Value value, Type type);
  /// Clones the body of `region` on `arguments`, and returns what it yields.
  Value call(Region &region, ValueRange arguments);

private:
  KernelShape kernel;
  bool overlaps = false;
  bool inLoop = false;
};

} // namespace mlir::splitk

#endif // SPLITK_BUILDER_KERNELBUILDER_H
