//===- TensorMap.cpp - The emulator's TMA descriptors ---------------------===//

#include "TensorMap.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using namespace splitk;

template <typename... Values>
static llvm::Error refuse(const char *format, const Values &...values) {
  return llvm::createStringError("invalid tensor map: " +
                                 llvm::formatv(format, values...));
}

static llvm::Error validate(const TensorMapSpec &spec) {
  size_t rank = spec.sizes.size();
  if (rank < 1 || rank > emulator::TensorView::kMaxRank ||
      spec.box.size() != rank || spec.strideBytes.size() != rank - 1)
    return refuse("{0} sizes, {1} strides and a box of rank {2}", rank,
                  spec.strideBytes.size(), spec.box.size());
  if (!llvm::is_contained({1U, 2U, 4U, 8U}, spec.elementBytes))
    return refuse("elements of {0} bytes", spec.elementBytes);
  if (!spec.base || spec.base % 16)
    return refuse("address {0:x} is null or not aligned to 16", spec.base);
  for (uint64_t size : spec.sizes)
    if (size < 1 || size > uint64_t{1} << 32)
      return refuse("size {0} is not between 1 and 2^32", size);
  for (uint64_t stride : spec.strideBytes)
    if (stride % 16 || stride >> 40)
      return refuse("stride {0} is not a multiple of 16 below 2^40", stride);
  for (uint32_t size : spec.box)
    if (size < 1 || size > 256)
      return refuse("box size {0} is not between 1 and 256", size);
  uint32_t rowBytes = spec.box[0] * spec.elementBytes;
  if (rowBytes % 16)
    return refuse("a box row of {0} bytes is not a multiple of 16", rowBytes);
  if (!llvm::is_contained({0U, 32U, 64U, 128U}, spec.swizzleBytes))
    return refuse("a swizzle of {0} bytes", spec.swizzleBytes);
  // The driver also takes narrower rows, whose layout the manual doesn't give.
  if (spec.swizzleBytes && rowBytes != spec.swizzleBytes)
    return refuse("a box row of {0} bytes with a swizzle of {1}", rowBytes,
                  spec.swizzleBytes);
  return llvm::Error::success();
}

llvm::Expected<TensorMap> emulator::encodeTensorMap(const TensorMapSpec &spec) {
  if (llvm::Error error = validate(spec))
    return error;
  TensorView view;
  view.rank = spec.sizes.size();
  view.elementBytes = spec.elementBytes;
  view.swizzleBytes = spec.swizzleBytes;
  view.base = spec.base;
  llvm::copy(spec.sizes, view.sizes.begin());
  llvm::copy(spec.strideBytes, view.strideBytes.begin() + 1);
  llvm::copy(spec.box, view.box.begin());

  static_assert(sizeof(view) <= sizeof(TensorMap));
  TensorMap map = {};
  std::memcpy(map.bytes.data(), &view, sizeof(view));
  return map;
}
