//===- Numerics.h - Floats of 8 and 16 bits -------------------------------===//

#ifndef SPLITK_LIB_EMULATOR_NUMERICS_H
#define SPLITK_LIB_EMULATOR_NUMERICS_H

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace splitk::emulator {

/// A small float format. APFloat does the same, too slowly for a main loop.
struct FloatFormat {
  int exponentBits, mantissaBits;
  /// The code of the largest finite value.
  uint32_t largest;
  bool hasInfinity = true;

  int getBias() const { return (1 << (exponentBits - 1)) - 1; }
  uint32_t getSignBit() const { return 1U << (exponentBits + mantissaBits); }

  float decode(uint32_t code) const {
    uint32_t magnitude = code & (getSignBit() - 1);
    float value;
    if (magnitude <= largest)
      value = std::bit_cast<float>(magnitude << (23 - mantissaBits)) *
              std::bit_cast<float>((254 - getBias()) << 23);
    else if (hasInfinity && magnitude == largest + 1)
      value = std::numeric_limits<float>::infinity();
    else
      value = std::numeric_limits<float>::quiet_NaN();
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) |
                                (code & getSignBit() ? 1U << 31 : 0));
  }

  /// Rounds to nearest, ties to even.
  uint32_t encode(double value, bool saturate = false) const {
    if (std::isnan(value))
      return getSignBit() - 1;
    double magnitude = std::min(std::abs(value), 0x1p129);
    int exponent = std::max(
        static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023,
        1 - getBias());
    // The last bit of `magic` is worth one unit in the result's last place.
    auto magic = std::bit_cast<double>(
        static_cast<uint64_t>(1023 + exponent + 52 - mantissaBits) << 52);
    auto units =
        static_cast<uint32_t>(std::bit_cast<uint64_t>(magnitude + magic));
    uint32_t code = ((exponent + getBias() - 1) << mantissaBits) + units;
    return std::min(code, saturate ? largest : largest + 1) |
           (std::signbit(value) ? getSignBit() : 0);
  }
};

constexpr FloatFormat kF16 = {5, 10, 0x7BFF};
constexpr FloatFormat kBF16 = {8, 7, 0x7F7F};
constexpr FloatFormat kE5M2 = {5, 2, 0x7B};
constexpr FloatFormat kE4M3 = {4, 3, 0x7E, /*hasInfinity=*/false};

} // namespace splitk::emulator

#endif // SPLITK_LIB_EMULATOR_NUMERICS_H
