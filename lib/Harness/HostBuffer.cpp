//===- HostBuffer.cpp - An operand in host memory -------------------------===//

#include "splitk/Harness/HostBuffer.h"

#include "splitk/Runtime/Errors.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <charconv>
#include <cmath>
#include <cstring>

using namespace llvm;
using namespace splitk;

static const fltSemantics &getSemantics(const ScalarType &type) {
  return *StringSwitch<const fltSemantics *>(type.name)
              .Case("bf16", &APFloat::BFloat())
              .Case("f16", &APFloat::IEEEhalf())
              .Case("f32", &APFloat::IEEEsingle())
              .Case("f8E4M3FN", &APFloat::Float8E4M3FN())
              .Case("f8E5M2", &APFloat::Float8E5M2())
              .Case("f4E2M1FN", &APFloat::Float4E2M1FN())
              .Case("f8E8M0FNU", &APFloat::Float8E8M0FNU())
              .Default(&APFloat::IEEEdouble());
}

double splitk::decode(const ScalarType &type, uint64_t bits) {
  if (type.kind == ScalarType::Kind::Signed)
    return static_cast<double>(SignExtend64(bits, type.bits));
  if (!type.isFloat())
    return static_cast<double>(bits);
  if (type.bits == 32)
    return bit_cast<float>(static_cast<uint32_t>(bits));
  return APFloat(getSemantics(type), APInt(type.bits, bits)).convertToDouble();
}

uint64_t splitk::encode(const ScalarType &type, double value) {
  if (type.kind == ScalarType::Kind::Bool)
    return value > 0;
  APFloat real(value);
  bool unused = false;
  if (type.isFloat()) {
    real.convert(getSemantics(type), APFloat::rmNearestTiesToEven, &unused);
    return real.bitcastToAPInt().getZExtValue();
  }
  uint64_t bits = 0;
  real.convertToInteger(bits, type.bits, type.kind == ScalarType::Kind::Signed,
                        APFloat::rmNearestTiesToEven, &unused);
  return bits & maskTrailingOnes<uint64_t>(type.bits);
}

std::string splitk::formatElement(const ScalarType &type, uint64_t bits) {
  if (type.kind == ScalarType::Kind::Signed)
    return std::to_string(SignExtend64(bits, type.bits));
  if (!type.isFloat())
    return std::to_string(bits);
  double value = decode(type, bits);
  if (std::isnan(value))
    return "nan";
  if (value == std::trunc(value) && std::abs(value) < 1e15)
    return formatv("{0:f0}", value);
  // The shortest text that reads back as the same value.
  std::array<char, 32> text = {};
  char *end = text.end() - 1;
  if (type.bits == 64)
    std::to_chars(text.begin(), end, value);
  else
    std::to_chars(text.begin(), end, static_cast<float>(value));
  return text.data();
}

BufferLayout BufferLayout::getRowMajor(const ScalarType &type,
                                       ArrayRef<int64_t> sizes) {
  BufferLayout layout{&type, SmallVector<int64_t>(sizes), {}, 0};
  layout.strides.assign(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim-- > 1;)
    MulOverflow(layout.strides[dim], sizes[dim], layout.strides[dim - 1]);
  return layout;
}

uint64_t BufferLayout::getNumElements() const {
  uint64_t count = 1;
  for (uint64_t size : sizes)
    count = SaturatingMultiply(count, size);
  return count;
}

/// Returns how far the strides of one `sign` lead from the first element.
static uint64_t getReach(const BufferLayout &layout, int64_t sign) {
  uint64_t reach = 0;
  for (auto [size, stride] : zip_equal(layout.sizes, layout.strides))
    if (size > 1 && (stride < 0) == (sign < 0))
      reach = SaturatingMultiplyAdd<uint64_t>(size - 1, AbsoluteValue(stride),
                                              reach);
  // Leaves room for a caller to add an offset and count the bytes.
  return std::min(reach, uint64_t{1} << 58);
}

uint64_t BufferLayout::getReachBack() const { return getReach(*this, -1); }

uint64_t BufferLayout::getSpan() const {
  if (getNumElements() == 0)
    return 0;
  return std::min(offset + getReach(*this, 1) + 1, uint64_t{1} << 59);
}

static void visitFrom(const BufferLayout &layout, size_t dim, int64_t position,
                      function_ref<void(int64_t)> visit) {
  if (dim == layout.sizes.size())
    return visit(position);
  for (int64_t i = 0; i < layout.sizes[dim]; ++i)
    visitFrom(layout, dim + 1, position + i * layout.strides[dim], visit);
}

void BufferLayout::forEachPosition(function_ref<void(int64_t)> visit) const {
  if (getNumElements() != 0)
    visitFrom(*this, 0, offset, visit);
}

Expected<HostBuffer> HostBuffer::create(const BufferLayout &layout) {
  HostBuffer buffer;
  buffer.layout = layout;
  buffer.storage = WritableMemoryBuffer::getNewUninitMemBuffer(
      layout.getBytes(), "", Align(256));
  if (!buffer.storage)
    return makeError("cannot allocate {0} bytes on the host",
                     layout.getBytes());
  std::memset(buffer.getData(), getPoison(*layout.type), layout.getBytes());
  return buffer;
}

uint64_t HostBuffer::load(int64_t position) const {
  unsigned bytes = layout.type->bits / 8;
  if (bytes == 0)
    return getData()[position / 2] >> (position % 2 * 4) & 0xf;
  uint64_t bits = 0;
  std::memcpy(&bits, getData() + position * bytes, bytes);
  return bits;
}

void HostBuffer::store(int64_t position, uint64_t bits) {
  char *data = getData();
  // Constant lengths make these single stores.
  switch (layout.type->bits) {
  case 4: {
    int64_t shift = position % 2 * 4;
    char &pair = data[position / 2];
    pair = static_cast<char>((pair & 0xf0 >> shift) | (bits & 0xf) << shift);
    break;
  }
  case 8:
    std::memcpy(data + position, &bits, 1);
    break;
  case 16:
    std::memcpy(data + position * 2, &bits, 2);
    break;
  case 32:
    std::memcpy(data + position * 4, &bits, 4);
    break;
  default:
    std::memcpy(data + position * 8, &bits, 8);
  }
}

void HostBuffer::fillRandomly(ArrayRef<uint64_t> choices, uint64_t seed) {
  uint64_t random = 0, drawn = 0;
  auto draw = [&](int64_t position) {
    random = drawn++ % 4 ? random >> 16 : nextRandom(seed);
    store(position, choices[random & (choices.size() - 1)]);
  };
  auto span = static_cast<int64_t>(layout.getSpan());
  if (layout.getReachBack() ||
      span - layout.offset != static_cast<int64_t>(layout.getNumElements()))
    return layout.forEachPosition(draw);
  for (int64_t position = layout.offset; position < span; ++position)
    draw(position);
}

static void printFrom(const HostBuffer &buffer, size_t dim, int64_t position,
                      raw_ostream &os) {
  const BufferLayout &layout = buffer.getLayout();
  if (dim == layout.sizes.size()) {
    os << formatElement(*layout.type, buffer.load(position));
    return;
  }
  os << '[';
  for (int64_t i = 0; i < layout.sizes[dim]; ++i) {
    if (i && dim + 1 < layout.sizes.size())
      (os << ",\n").indent(dim + 1);
    else if (i)
      os << ", ";
    printFrom(buffer, dim + 1, position + i * layout.strides[dim], os);
  }
  os << ']';
}

void HostBuffer::print(raw_ostream &os) const {
  // The other sizes of an empty buffer may be huge.
  if (layout.getNumElements() == 0)
    os << "[]";
  else
    printFrom(*this, 0, layout.offset, os);
}
