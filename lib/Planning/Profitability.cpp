//===- Profitability.cpp - Which products to take from an ordinary GEMM ---===//
//
// The cost model prices only splitk's own plans, so it cannot tell where
// another library is faster. These bounds enclose the sizes at which splitk
// leads cuBLASLt in docs/performance.md.
//
//===----------------------------------------------------------------------===//

#include "splitk/Planning/Profitability.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"

#include <algorithm>
#include <cmath>

using namespace mlir::splitk;

/// An ordinary GEMM gives each block a tile of 128 by 128, and all of K. A thin
/// product fills neither those tiles nor the GPU.
static bool isThin(const ProductSizes &sizes, const Chip &chip) {
  constexpr int64_t kMostLines = 64, kMostHalfRows = 256, kLeastDepth = 512;
  constexpr double kUsualTile = 128;
  if (sizes.k < kLeastDepth)
    return false;
  // Smaller GPUs get the bound of the one that was measured.
  int64_t mostTiles =
      std::max(chip.multiprocessors, lookupChip("sm_90a")->multiprocessors);
  // Only `wgmma` on 16 bits is known to keep the lead with more rows.
  return sizes.m <=
             (sizes.isHalf && chip.hasWgmma ? kMostHalfRows : kMostLines) ||
         (sizes.n <= kMostLines &&
          sizes.batch * std::ceil(sizes.m / kUsualTile) <= mostTiles);
}

static bool isSmallAndDeep(const ProductSizes &sizes) {
  constexpr int64_t kLeastDepth = 4096;
  auto fits = [&](int64_t rows, int64_t columns) {
    return sizes.m <= rows && 1.0 * sizes.batch * sizes.n <= columns;
  };
  return sizes.k >= kLeastDepth && (fits(128, 2112) || fits(256, 256));
}

bool mlir::splitk::isWorthSplitting(const ProductSizes &sizes,
                                    const Chip &chip) {
  // Each further bound on a dynamic size would cost a front end another graph.
  return isThin(sizes, chip) || (!sizes.isDynamic && isSmallAndDeep(sizes));
}

bool mlir::splitk::isWorthFusing(const Prologue &prologue) {
  // One instruction's columns, which are decoded whether they exist or not.
  constexpr int64_t kMostRows = 8;
  // What a multiprocessor has to spare while it waits for the weights.
  constexpr double kMostInstructions = 16;
  // What a block reduces in the time of a launch.
  constexpr int64_t kMostReduced = 16384;
  if (ShapedType::isDynamic(prologue.rows) || prologue.rows > kMostRows ||
      prologue.instructions > kMostInstructions)
    return false;
  return !prologue.reductions ||
         (ShapedType::isStatic(prologue.k) &&
          prologue.reductions * prologue.rows * prologue.k <= kMostReduced);
}
