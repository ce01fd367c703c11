//===- KernelAccesses.h - What a kernel does with its buffers -------------===//

#ifndef SPLITK_IR_KERNELACCESSES_H
#define SPLITK_IR_KERNELACCESSES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::splitk {

/// An `array<i32>` on a `gpu.launch_func`, from which the compiler learns which
/// buffers must not overlap. It has a number for each of the kernel's operands:
/// negative if the kernel writes that buffer, positive if it only reads it, and
/// otherwise zero. Two have the same magnitude only if the thread that stores
/// an element of one is the only one to load that element of the other, and
/// does so first.
inline constexpr llvm::StringLiteral kAccessesAttrName = "splitk.accesses";

/// A unit attribute on a loop: the host runs it, and launches a kernel for each
/// op in it, even if one thread could run it all.
inline constexpr llvm::StringLiteral kHostLoopAttrName = "splitk.host_loop";

} // namespace mlir::splitk

#endif // SPLITK_IR_KERNELACCESSES_H
