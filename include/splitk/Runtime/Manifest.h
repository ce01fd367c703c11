//===- Manifest.h - How to call a compiled module -------------------------===//
//
// The one description that the runtime and the generated C header both follow.
// docs/formats.md gives its JSON form.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_RUNTIME_MANIFEST_H
#define SPLITK_RUNTIME_MANIFEST_H

#include "splitk/Runtime/Expr.h"
#include "splitk/Runtime/ScalarType.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <array>
#include <string>
#include <variant>
#include <vector>

namespace splitk {

/// What results and both parts of a workspace must be aligned to, in bytes.
inline constexpr int64_t bufferAlignment = 16;
/// The most blocks that CUDA launches along each axis.
inline constexpr std::array<int64_t, 3> maxGrid = {0x7fffffff, 65535, 65535};
/// The most blocks in a cluster on any GPU, and on every GPU that has clusters.
inline constexpr unsigned largestClusterSize = 16;
inline constexpr unsigned portableClusterSize = 8;
/// The most rounds of one call, which keeps the launches of them all.
inline constexpr int64_t maxRounds = 100'000;

struct ArgumentInfo {
  const ScalarType *type = nullptr;
  bool isBuffer = false;
  /// What the caller's sizes and strides must equal. One that the caller may
  /// choose is the step that reads it.
  llvm::SmallVector<Expr> sizes, strides;
  /// Elements between the start of the allocation that the source describes and
  /// the first element. Callers always pass the address of the first element.
  int64_t offset = 0;
  bool written = false;
  /// The address may be null.
  bool optional = false;
};

/// A row-major buffer that the caller allocates.
struct ResultInfo {
  const ScalarType *type = nullptr;
  llvm::SmallVector<Expr> sizes;
};

struct Requirement {
  Expr condition;
  std::string message;
};

/// Elements that kernels touch. The offset and the strides count elements.
struct ViewInfo {
  bool operator==(const ViewInfo &) const = default;

  const ScalarType *type = nullptr;
  Expr base, offset;
  llvm::SmallVector<Expr> sizes, strides;
};

/// Two views that must share no memory, unless the guard is zero.
struct Separation {
  Expr guard = 1;
  size_t written = 0, other = 0;
  /// They may also be the very same view.
  bool mayCoincide = false;
  std::string message;
};

/// A `TensorMapSpec` that depends on the arguments.
struct TensorMapInfo {
  Expr base;
  uint32_t elementBytes = 0;
  llvm::SmallVector<Expr, 3> sizes;
  llvm::SmallVector<Expr, 2> strideBytes;
  llvm::SmallVector<uint32_t, 3> box;
  uint32_t swizzleBytes = 0;
};

struct LaunchInfo {
  /// Whether any expression among the parameters satisfies `predicate`.
  template <typename Predicate>
  bool anyParameter(Predicate predicate) const {
    return llvm::any_of(parameters, [&](const auto &parameter) {
      const auto *map = std::get_if<TensorMapInfo>(&parameter);
      return map ? predicate(map->base) ||
                       llvm::any_of(map->sizes, predicate) ||
                       llvm::any_of(map->strideBytes, predicate)
                 : predicate(std::get<Expr>(parameter));
    });
  }

  /// The launch is skipped if this is zero, or if the grid is empty.
  Expr guard = 1;
  std::string kernel;
  std::array<Expr, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  uint32_t clusterSize = 1;
  uint32_t sharedBytes = 0;
  bool overlap = false;
  /// A parameter narrower than 64 bits takes the low bytes of its value.
  std::vector<std::variant<Expr, TensorMapInfo>> parameters;
};

struct FunctionInfo {
  /// Calls `visit` on each expression outside `steps`.
  void forEachExpr(llvm::function_ref<void(Expr &)> visit);
  void removeUnusedSteps();
  /// Returns the index of `view`, which is added if it is new.
  size_t addView(const ViewInfo &view);

  /// Whether `expr` is a step with this opcode.
  bool is(Expr expr, Opcode opcode) const {
    return !expr.isLiteral() && steps[expr.getStep()].opcode == opcode;
  }
  /// A literal or a scalar may have the same bits as `invalidValue`.
  bool canOverflow(Expr expr) const {
    return !expr.isLiteral() && !is(expr, Opcode::Scalar);
  }

  std::string name;
  std::vector<Step> steps;
  /// What each variable holds in the next round, which follows if the first is
  /// not zero. A round computes every step, makes every check and offers every
  /// launch, and ends where one of the source's loops would go back.
  std::vector<Expr> variables;
  std::vector<ArgumentInfo> arguments;
  std::vector<ResultInfo> results;
  std::vector<Requirement> requirements;
  std::vector<ViewInfo> views;
  std::vector<Separation> separations;
  /// The two parts of the workspace, as the last round has them. Each is a
  /// multiple of 256 bytes.
  Expr ticketBytes, scratchBytes;
  std::vector<LaunchInfo> launches;
};

struct Manifest {
  static constexpr int64_t version = 2;

  /// Accepts only a manifest that is safe to evaluate, of any version so far.
  static llvm::Expected<Manifest> parse(llvm::StringRef json);
  std::string toJson() const;

  std::string chip;
  /// The bytes of each constant buffer.
  std::vector<std::string> constants;
  std::vector<FunctionInfo> functions;
};

} // namespace splitk

#endif // SPLITK_RUNTIME_MANIFEST_H
