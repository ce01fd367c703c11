//===- FlatMemory.cpp - Loads and stores by element offset ----------------===//

#include "splitk/Builder/FlatMemory.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::splitk;

Value splitk::viewBytes(KernelBuilder &b, Value bytes, MemRefType type,
                        Int firstByte) {
  return memref::ViewOp::create(b, type, bytes, firstByte.toIndex(),
                                ValueRange());
}

Memory Memory::view(KernelBuilder &b, Value bytes, Type element) {
  Type stored = getStorageElementType(element);
  int64_t count = cast<MemRefType>(bytes.getType()).getNumElements() * 8 /
                  stored.getIntOrFloatBitWidth();
  return {b, viewBytes(b, bytes, getSharedMemoryType(count, stored), b.i32(0)),
          element};
}

Int Memory::getIndex(Int offset) const {
  if (!isPacked())
    return offset.toIndex();
  // A negative stride can make the offset negative.
  return b.wrap(
      b.createOrFold<arith::ShRSIOp>(offset.toIndex(), b.i32(1).toIndex()));
}

int64_t Memory::getStoredCount(int64_t count) const {
  return isPacked() ? (count + 1) / 2 : count;
}

Value Memory::getPointer(Int offset) const {
  return b.address(buffer, getIndex(offset));
}

Type Memory::getRawType(int64_t count) const {
  Type stored = getStorageElementType(element);
  count = getStoredCount(count);
  return count == 1 ? stored : VectorType::get(count, stored);
}

static llvm::Align getAlignment(VectorType type) {
  return llvm::Align(type.getNumElements() * type.getElementTypeBitWidth() / 8);
}

Value Memory::loadRaw(Int offset, int64_t count) const {
  Value index = getIndex(offset);
  if (auto type = dyn_cast<VectorType>(getRawType(count)))
    return vector::LoadOp::create(b, type, buffer, index, /*nontemporal=*/false,
                                  getAlignment(type));
  return memref::LoadOp::create(b, buffer, index);
}

Value Memory::loadRawOrZero(Int offset, int64_t count, Int condition) const {
  Type raw = getRawType(count);
  int64_t bits = getStoredCount(count) *
                 getStorageElementType(element).getIntOrFloatBitWidth();
  if (bits > 16 || condition.getConstant()) {
    Value zero = b.zero(raw);
    return b
        .when(
            condition, [&] { return Values{loadRaw(offset, count)}; }, zero)
        .front();
  }
  // Narrow loads come by the dozen, and LLVM is slow on a branch for each.
  Type half = b.getI16Type();
  Values operands = {getPointer(offset), condition, b.zero(half)};
  Value loaded =
      b.inlinePtx(half, "@$2 ld.global.b" + std::to_string(bits) + " $0, [$1];",
                  "=h,l,b,0", operands);
  return bits == 8 ? b.convert(loaded, raw)
                   : b.createOrFold<LLVM::BitcastOp>(raw, loaded);
}

void Memory::storeRaw(Int offset, Value raw) const {
  Value index = getIndex(offset);
  if (auto type = dyn_cast<VectorType>(raw.getType()))
    vector::StoreOp::create(b, raw, buffer, index, /*nontemporal=*/false,
                            getAlignment(type));
  else
    memref::StoreOp::create(b, raw, buffer, index);
}

void Memory::prefetch(Int offset) const {
  // Every chip has this, but LLVM selects its intrinsic only for sm_90.
  b.inlinePtx(Type(), "prefetch.global.L2 [$0];", "l", getPointer(offset));
}

Values Memory::unpack(Value raw, Int offset, int64_t count) const {
  Values stored = {raw};
  if (isa<VectorType>(raw.getType()))
    stored = vector::ToElementsOp::create(b, raw).getElements();

  Values elements;
  for (int64_t index = 0; index < count; ++index) {
    Value value = stored[isPacked() ? index / 2 : index];
    if (isPacked()) {
      Int half = count == 1 ? offset.toI32() & 1 : b.i32(index % 2);
      value = b.wrap(value).toI32() >> (half * 4);
    }
    elements.push_back(element.isFloat(8)
                           ? arith::BitcastOp::create(b, element, value)
                           : b.convert(value, element));
  }
  return elements;
}

void Memory::store(Int offset, ValueRange elements) const {
  Values stored;
  for (auto [index, value] : llvm::enumerate(elements)) {
    if (element == getStorageElementType(element)) {
      stored.push_back(value);
      continue;
    }
    Int byte =
        b.wrap(element.isFloat(8)
                   ? b.createOrFold<arith::BitcastOp>(b.getI8Type(), value)
                   : b.createOrFold<arith::ExtUIOp>(b.getI8Type(), value));
    if (isPacked() && index % 2)
      stored.back() = (byte << 4) | b.wrap(stored.back());
    else
      stored.push_back(byte);
  }
  Value raw = stored.front();
  if (stored.size() > 1)
    raw =
        vector::FromElementsOp::create(b, getRawType(elements.size()), stored);
  storeRaw(offset, raw);
}
