//===- TensorMap.h - The emulator's TMA descriptors -----------------------===//

#ifndef SPLITK_LIB_EMULATOR_TENSORMAP_H
#define SPLITK_LIB_EMULATOR_TENSORMAP_H

#include "splitk/Runtime/Device.h"

#include <array>
#include <cstdint>

namespace splitk::emulator {

/// What a `TensorMap` holds here. Dimensions past `rank` have size 1.
struct TensorView {
  static constexpr unsigned kMaxRank = 5;
  static constexpr uint32_t kMagic = 0x7E4503A9;

  uint32_t magic = kMagic;
  uint32_t rank = 0, elementBytes = 0, swizzleBytes = 0;
  uint64_t base = 0;
  std::array<uint64_t, kMaxRank> sizes = {1, 1, 1, 1, 1};
  std::array<uint64_t, kMaxRank> strideBytes = {};
  std::array<uint16_t, kMaxRank> box = {1, 1, 1, 1, 1};
};

/// Refuses what `cuTensorMapEncodeTiled` refuses.
llvm::Expected<TensorMap> encodeTensorMap(const TensorMapSpec &spec);

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_TENSORMAP_H
