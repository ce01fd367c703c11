//===- Chip.cpp - The table of chips --------------------------------------===//

#include "splitk/Target/Chip.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::splitk {

static constexpr int64_t kKiB = 1024;

// clang-format off
static constexpr Chip kChips[] = {
  // name     sm   PTX wgmma  shared      SMs  MHz   DRAM    mma   f32  f64
  {"sm_75",   75,  65, false,  64 * kKiB,  40, 1590, 0.29e6,  512,  64,   2}, // T4
  {"sm_80",   80,  70, false, 163 * kKiB, 108, 1410, 1.85e6, 1024,  64,  32}, // A100
  {"sm_86",   86,  71, false,  99 * kKiB,  72, 1695, 0.55e6,  512, 128,   2}, // A10
  {"sm_89",   89,  84, false,  99 * kKiB, 142, 2520, 0.79e6,  512, 128,   2}, // L40S
  {"sm_90",   90,  84, false, 227 * kKiB, 132, 1755, 3.13e6, 2048, 128,  64}, // H100
  {"sm_90a",  90,  84, true,  227 * kKiB, 132, 1755, 3.13e6, 2048, 128,  64}, // H100
  {"sm_100", 100,  86, false, 227 * kKiB, 148, 1965, 7.20e6, 2048, 128,  64}, // B200
  {"sm_120", 120,  87, false,  99 * kKiB, 188, 2430, 1.60e6,  512, 128,   2}, // RTX PRO 6000
};
// clang-format on

llvm::ArrayRef<Chip> getChips() { return kChips; }

const Chip *lookupChip(llvm::StringRef name) {
  const Chip *chip = llvm::find_if(
      kChips, [&](const Chip &candidate) { return candidate.name == name; });
  return chip == std::end(kChips) ? nullptr : chip;
}

std::string describeUnknownChip(llvm::StringRef name) {
  auto names = llvm::map_range(
      kChips, [](const Chip &chip) -> llvm::StringRef { return chip.name; });
  return "unknown chip '" + name.str() + "'; the chips are " +
         llvm::join(names, ", ");
}

} // namespace mlir::splitk
