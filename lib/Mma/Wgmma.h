//===- Wgmma.h - A warpgroup's tensor core instructions -------------------===//

#ifndef SPLITK_LIB_MMA_WGMMA_H
#define SPLITK_LIB_MMA_WGMMA_H

#include "Families.h"

namespace mlir::splitk {

inline constexpr int64_t kWarpgroupWarps = 4;

/// The narrowest `wgmma` that has `columns`. Every form is 32 bytes deep.
inline TileShape getWgmmaShape(int64_t columns, Type element) {
  if (element.isInteger() && columns > 32)
    columns = llvm::alignTo(columns, 16);
  return {64, std::clamp<int64_t>(columns, 8, 256),
          256 / element.getIntOrFloatBitWidth()};
}

/// A warp's fragments are those of an `mma.sync` of this shape.
inline TileShape getWarpShape(const TileShape &wgmma) {
  return {16, 8, wgmma.k};
}

bool hasWgmma(const Arithmetic &arithmetic);

/// The first eight columns of a warpgroup's sums.
TileLayout getWgmmaSumLayout();

const AsyncMmaOps &getWgmmaOps();

} // namespace mlir::splitk

#endif // SPLITK_LIB_MMA_WGMMA_H
