//===- Workspace.h - Where a function's allocations go --------------------===//

#ifndef SPLITK_LIB_COMPILER_WORKSPACE_H
#define SPLITK_LIB_COMPILER_WORKSPACE_H

#include "splitk/Compiler/Compiler.h"

#include <optional>

namespace mlir::splitk {

struct Allocation {
  /// The part of the workspace: `Tickets` or `Scratch`.
  rt::Opcode part = rt::Opcode::Scratch;
  /// Zero when the allocation's guard is false.
  rt::Expr bytes;
  /// The function or the loop's body that holds it.
  size_t scope = 0;
  /// The first and last launches that use it, if any does.
  std::optional<std::pair<size_t, size_t>> lifetime;
  /// The result that it is, in which case the caller allocates it.
  std::optional<int64_t> result;
  rt::Expr address;
};

/// Gives an address to each allocation in `part`, and returns how much of that
/// part a round needs. Those whose lifetimes are apart share memory. A scope's
/// lie after those of `parents[scope]`, so their sizes may change between
/// iterations. Scope 0 is the function, and each follows its parent.
rt::Expr placeAllocations(MutableArrayRef<Allocation> allocations,
                          ArrayRef<size_t> parents, rt::Opcode part,
                          rt::ExprBuilder &exprs);

} // namespace mlir::splitk

#endif // SPLITK_LIB_COMPILER_WORKSPACE_H
