//===- Buffers.h - What is known of the memory behind a value -------------===//

#ifndef SPLITK_IR_BUFFERS_H
#define SPLITK_IR_BUFFERS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace mlir::splitk {

/// The memref type that `value` has, or will have once it is bufferized. A
/// tensor that is not a view is taken to be packed.
MemRefType getBufferType(Value value);

/// The 64-bit words in which a memref of `rank` is passed: two pointers, an
/// offset, and a size and a stride for each axis.
constexpr int64_t countDescriptorWords(int64_t rank) { return 3 + 2 * rank; }

/// What `value` is a view of, or else `value` itself.
Value getViewed(Value value);

/// The buffer that has the same elements as `buffer`, in the same row-major
/// order, and is no reshape.
Value getUnreshaped(Value buffer);

/// Whether `buffer` is a view of an allocation, a global or an argument.
bool hasKnownOrigin(Value buffer);

/// The alignment in bytes, up to `kMaxAccessBytes`, of the buffer that `value`
/// is a view of.
int64_t getBufferAlignment(Value value);

/// On an argument: no other reaches its memory.
inline constexpr StringLiteral kNoAliasAttrName = "llvm.noalias";

/// False only if one memref lies in an allocation, a constant or such an
/// argument, and the other has a second known origin.
bool mayOverlap(Value x, Value y);

/// Whether anything may write to the memref `buffer` or to a view of it.
bool mayBeWritten(Value buffer);

/// Whether `value` is a view of an argument or a constant that its function
/// does not write.
bool isReadOnlyInput(Value value);

/// Whether it is one of an argument that is also marked `splitk.constant`.
bool isConstantInput(Value value);

/// Upstream's lowering of `memref.load` and `memref.store` promises LLVM that
/// no offset is negative. This takes the promise back from the LLVM dialect
/// under `root`, wherever memory may be the caller's.
void allowNegativeOffsets(Operation *root);

} // namespace mlir::splitk

#endif // SPLITK_IR_BUFFERS_H
