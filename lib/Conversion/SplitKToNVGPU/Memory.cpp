//===- Memory.cpp - Loads and stores by element offset --------------------===//

#include "Memory.h"

#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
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

Values Memory::load(Int offset, int64_t count) const {
  Value raw = loadRaw(offset, count);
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

static Memory getWholeBuffer(KernelBuilder &b, const Access &access) {
  auto source = cast<MemRefType>(access.getValue().getType());
  return {b, StorageOp::create(b, getStorageType(source), access.getValue()),
          source.getElementType()};
}

Int splitk::loadEntry(KernelBuilder &b, Value list, Int index) {
  return b.wrap(memref::LoadOp::create(b, list, Value(index.toIndex())));
}

GlobalOperand::GlobalOperand(KernelBuilder &b, const Access &access)
    : b(b), access(access), memory(getWholeBuffer(b, access)) {
  auto metadata =
      memref::ExtractStridedMetadataOp::create(b, access.getValue());
  auto toInt = [&](OpFoldResult value) {
    return b.wrap(getValueOrCreateConstantIndexOp(b, b.getLoc(), value));
  };
  strides = llvm::map_to_vector(metadata.getConstifiedMixedStrides(), toInt);
  firstOffset = toInt(metadata.getConstifiedMixedOffset());
}

Int GlobalOperand::getOffset(Dim dim, Int coordinate) const {
  Int offset = b.i64(0).toIndex();
  for (const Piece &run : access.getRuns(dim)) {
    Int index = coordinate / run.divisor;
    if (run.wraps)
      index = index % run.extent;
    offset = index.toIndex() * strides[run.axis] + offset;
  }
  return offset;
}

Value GlobalOperand::load(ArrayRef<Int> indices) const {
  Int offset = firstOffset;
  for (auto [index, stride] : llvm::zip_equal(indices, strides))
    offset = index.toIndex() * stride + offset;
  return memory.load(offset, 1).front();
}

Values GlobalOperand::load(const Point &point, int64_t count) const {
  Int offset = firstOffset;
  for (Dim dim : kDims)
    if (access.uses(dim))
      offset = getOffset(dim, point[dim]) + offset;
  return memory.load(offset, count);
}

/// Whether the offset of a sum of coordinates is the sum of their offsets. It
/// is enough that this holds for coordinates that share no low bits.
bool GlobalTile::isAdditive(Dim dim) const {
  if (dim != rows && dim != columns)
    return true;
  auto runs = access.getRuns(dim);
  return !(dim == Dim::M && first.rowList && !runs.empty()) &&
         access.getSharing(dim) == 1 &&
         (runs.size() < 2 ||
          (runs.size() == 2 && llvm::isPowerOf2_64(runs.front().extent)));
}

GlobalTile::GlobalTile(KernelBuilder &b, const Access &access, Dim rows,
                       Dim columns, const Point &origin, Int position)
    : GlobalOperand(b, access), rows(rows), columns(columns), first(origin),
      position(position), sharedOffset(firstOffset) {
  first[rows] = first[rows] + (position >> 16);
  first[columns] = first[columns] + (position & kColumnBits);
  for (Dim dim : kDims)
    if (access.uses(dim) && isAdditive(dim))
      sharedOffset = GlobalOperand::getOffset(dim, first[dim]) + sharedOffset;
}

int64_t GlobalTile::getDistance(uint32_t step, Dim dim) const {
  if (dim == rows)
    return getRow(step);
  return dim == columns ? getColumn(step) : 0;
}

Int GlobalTile::getCoordinate(uint32_t step, Dim dim) const {
  if (dim == Dim::M && first.knownRows)
    return first.knownRows->at(getDistance(step, dim));
  Int coordinate = first[dim] + getDistance(step, dim);
  return dim == Dim::M && first.rowList
             ? loadEntry(b, first.rowList, coordinate)
             : coordinate;
}

Int GlobalTile::getOffset(uint32_t step) const {
  Int offset = sharedOffset;
  for (Dim dim : kDims) {
    int64_t distance = getDistance(step, dim);
    if (!isAdditive(dim))
      offset = offset + GlobalOperand::getOffset(dim, getCoordinate(step, dim));
    else if (distance)
      offset = offset + GlobalOperand::getOffset(dim, b.i32(distance));
  }
  return offset;
}

Int GlobalTile::isBelow(uint32_t step, Dim dim, Int limit) const {
  int64_t distance = getDistance(step, dim);
  if (std::optional<int64_t> known = limit.getConstant())
    return *known > distance ? first[dim] < *known - distance
                             : b.boolean(false);
  return first[dim] + distance < limit;
}

Int GlobalTile::isInside(uint32_t step, Dim dim, int64_t extent) const {
  if (dim == Dim::M && first.rowList)
    return !getCoordinate(step, dim).equals(-1);
  Int inTile = b.boolean(true);
  if (int64_t left = extent - getDistance(step, dim); isUnevenExtent(extent)) {
    if (left <= 0)
      return b.boolean(false);
    inTile = (dim == rows ? position >> 16 : position & kColumnBits) < left;
  }
  int64_t size = access.getStaticSize(dim);
  if (ShapedType::isStatic(size) && size % extent == 0)
    return inTile;
  Value limit = getValueOrCreateConstantIndexOp(
      b, b.getLoc(), access.createSize(b, b.getLoc(), dim));
  return isBelow(step, dim, b.wrap(limit).toI32()) & inTile;
}

Int GlobalTile::isInside(uint32_t step,
                         std::pair<int64_t, int64_t> extents) const {
  return isInside(step, rows, extents.first) &
         isInside(step, columns, extents.second);
}
