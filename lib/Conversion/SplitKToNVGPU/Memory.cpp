//===- Memory.cpp - A product's operands in global memory -----------------===//

#include "Memory.h"

#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::splitk;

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

Int GlobalOperand::getLeastOffset() const {
  Int offset = firstOffset;
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    Value backwards =
        b.createOrFold<arith::MinSIOp>(stride, b.i64(0).toIndex());
    Value extent = b.createOrFold<memref::DimOp>(access.getValue(), axis);
    offset = (b.wrap(extent) - 1) * b.wrap(backwards) + offset;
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
