//===- RegionCall.cpp - One run of a region over a tile -------------------===//

#include "Block/MainLoop/RegionCall.h"

#include "Block/MainLoop/RowReductions.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

RegionCall::Elements
RegionCall::generate(uint32_t bits, function_ref<Value(uint32_t)> compute) {
  Elements elements = {bits, Values(bits + 1)};
  for (uint32_t index = 0; index <= bits; ++index)
    if (!(index & ~bits))
      elements.values[index] = compute(index);
  return elements;
}

/// The bits of a register's number that move along `dim` by `sharing` or more.
uint32_t RegionCall::getBits(Dim dim, int64_t sharing) {
  uint32_t bits = 0;
  for (auto [bit, basis] :
       llvm::enumerate(site.spread[dim].registers.getBases()))
    if (basis >= sharing)
      bits |= 1U << bit;
  return bits;
}

/// The parts are joined by `or`, which shows that they have no bits in common.
Int RegionCall::getPlace(Dim dim, uint32_t index) {
  uint32_t own = site.spread[dim].registers.apply(index);
  return site.origin[dim] | b.apply(site.spread[dim].getThreads(), b.thread()) |
         (dim == Dim::K ? own | site.first : own);
}

Int RegionCall::getCoordinate(Dim dim, uint32_t index) {
  if (dim == Dim::Batch)
    return site.origin[dim];
  Int place = getPlace(dim, index);
  return dim == Dim::M && site.origin.rowList
             ? loadEntry(b, site.origin.rowList, place)
             : place;
}

RegionCall::Elements RegionCall::loadStaged(const OperandTile &tile) {
  TileLayout layout =
      site.spread.getPositions(tile.dim).then(tile.getSharingMap());
  LinearMap needed = layout.registers;
  // Words hold neighbours in memory, in order.
  SmallVector<uint32_t> bases(needed.compact().getBases());
  llvm::sort(bases, [&](uint32_t x, uint32_t y) {
    return tile.isAlongK() ? x < y : llvm::rotl(x, 16) < llvm::rotl(y, 16);
  });
  layout.registers = LinearMap(bases);
  // The op counts only the columns that each warp loads.
  uint32_t next =
      getColumn((layout.registers + layout.lanes).getOutputBits()) + 1;
  for (unsigned bit : llvm::seq(layout.warps.getNumBits()))
    if (getColumn(layout.warps[bit]))
      layout.warps[bit] = std::exchange(next, 2 * next);

  Value source = site.tiles[tile.operand];
  Type element = cast<SharedType>(source.getType()).getElementType();
  Values loaded = b.unpack(
      LoadSharedOp::create(b, TileType::get(element, layout), source,
                           site.first / tile.storage->depthSharing, false));
  LinearMap registerOf = needed.then(layout.registers.invert());
  return generate((count - 1) & ~needed.getFreeBits(), [&](uint32_t index) {
    return loaded[registerOf.apply(index)];
  });
}

/// Elements past an edge read the last one that there is.
RegionCall::Elements RegionCall::loadFromMemory(const Access &access,
                                                int64_t alignment) {
  if (!isa<MemRefType>(access.getValue().getType()))
    return {0, {access.getValue()}, /*isInvariant=*/true};
  OpBuilder::InsertionGuard guard(b);
  if (!access.uses(Dim::K))
    b.setInsertionPoint(site.preamble);
  // The low registers may be neighbours in memory.
  int64_t width = 1;
  if (access.getContiguousDim() == Dim::K && access.getSharing(Dim::K) == 1)
    while (width < std::min<int64_t>(alignment, count) &&
           site.spread[Dim::K].registers.apply(width) == width)
      width *= 2;

  uint32_t bits = 0;
  Point last;
  for (Dim dim : kDims) {
    if (!access.uses(dim))
      continue;
    int64_t sharing = dim == Dim::M && site.origin.rowList ? 1 : kRow;
    for (const Piece &piece : access.getPieces(dim))
      sharing = std::gcd(sharing, piece.divisor);
    bits |= getBits(dim, sharing);
    Value size = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), access.createBound(b, b.getLoc(), dim));
    last[dim] = (b.wrap(size) - (dim == Dim::K ? width : 1)).toI32();
  }
  GlobalOperand operand(b, access);
  Values run;
  Elements elements = generate(bits, [&](uint32_t index) {
    if (index % width == 0) {
      Point point;
      for (Dim dim : kDims)
        if (access.uses(dim))
          point[dim] = getCoordinate(dim, index).min(last[dim]);
      run = operand.load(point, width);
    }
    return run[index % width];
  });
  elements.isInvariant = !access.uses(Dim::K);
  return elements;
}

static ArrayRef<int64_t> getShape(const Access &table) {
  return cast<MemRefType>(table.getValue().getType()).getShape();
}

/// Lane l holds the bits of element l, counted round and round.
Value RegionCall::loadIntoLanes(const Access &table) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(site.preamble);
  Int rest = b.thread() % kLanes;
  SmallVector<Int> indices;
  for (int64_t extent : llvm::reverse(getShape(table))) {
    indices.insert(indices.begin(), rest % extent);
    rest = rest / extent;
  }
  Value element = GlobalOperand(b, table).load(indices);
  Type bits = b.getIntegerType(element.getType().getIntOrFloatBitWidth());
  return b.wrap(b.createOrFold<arith::BitcastOp>(bits, element)).toI32();
}

Value RegionCall::lookUp(const Access &table, Value lanes, ValueRange indices) {
  Int inside = b.boolean(true), lane = b.i32(0);
  SmallVector<Int> clamped;
  for (auto [value, extent] : llvm::zip_equal(indices, getShape(table))) {
    Int index = b.wrap(value);
    inside = (index < extent) & inside;
    if (lanes)
      lane = lane * extent + index.toI32();
    else
      clamped.push_back(index.min(extent - 1));
  }
  Type type = table.getElementType();
  Value element;
  if (lanes) {
    Type bits = b.getIntegerType(type.getIntOrFloatBitWidth());
    int64_t size = ShapedType::getNumElements(getShape(table));
    Int read =
        b.readLane(lanes, lane, llvm::isPowerOf2_64(size) ? size : kLanes);
    element = b.createOrFold<arith::BitcastOp>(type, b.convert(read, bits));
  } else {
    element = GlobalOperand(b, table).load(clamped);
  }
  return b.createOrFold<arith::SelectOp>(inside, element, b.zero(type));
}

static bool dividesByUnknown(Operation &op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
             arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op) &&
         !matchPattern(op.getOperand(1), m_Constant());
}

RegionCall::Elements RegionCall::compute(Operation &op) {
  if (auto reduction = dyn_cast<RowReduceOp>(op))
    return generate(getBits(Dim::M), [&](uint32_t index) {
      return RowReductions(context).getResult(
          reduction, getPlace(Dim::M, index) - context.item.m);
    });
  if (auto coordinate = dyn_cast<IndexOp>(op))
    return generate(getBits(coordinate.getDim()), [&](uint32_t index) {
      return getCoordinate(coordinate.getDim(), index).toIndex();
    });
  const Access *table =
      isa<LookupOp>(op) ? tables.lookup(op.getOperand(0)) : nullptr;
  if (table && llvm::is_contained(getShape(*table), 0))
    return {0, {b.zero(table->getElementType())}};
  Value lanes = table && isHeldByLanes(table->getValue())
                    ? loadIntoLanes(*table)
                    : nullptr;

  auto operands = llvm::map_to_vector(
      op.getOperands().drop_front(table != nullptr),
      [&](Value operand) { return &known.find(operand)->second; });
  uint32_t bits = 0;
  for (const Elements *operand : operands)
    bits |= operand->bits;
  // Neighbours share a block's number, and so all that is looked up by it.
  APInt divisor;
  if (isa<arith::DivUIOp>(op) &&
      matchPattern(op.getOperand(1), m_ConstantInt(&divisor)) &&
      divisor.isPowerOf2() && divisor.isStrictlyPositive())
    if (auto coordinate = op.getOperand(0).getDefiningOp<IndexOp>();
        coordinate && coordinate.getDim() != Dim::M)
      bits = getBits(coordinate.getDim(), divisor.getSExtValue());
  return generate(bits, [&](uint32_t index) -> Value {
    Values own = llvm::map_to_vector(
        operands, [&](const Elements *operand) { return (*operand)[index]; });
    if (table)
      return lookUp(*table, lanes, own);
    // Past an edge the inputs are zeros, which must not make this undefined.
    if (dividesByUnknown(op))
      own[1] = b.wrap(own[1]).max(1);
    Operation *copy = b.clone(op);
    copy->setOperands(own);
    return copy->getResult(0);
  });
}

Values RegionCall::run(FactorRegion region, Operation &user, unsigned sum,
                       ValueRange sums) {
  Block &body = *user.getBlock();
  if (!sums.empty())
    known[body.getArgument(0)] = {count - 1, sums};
  SmallVector<Operation *> ops = getOpsForEachElement(user);
  auto isNeeded = [&](Operation *op) {
    return op == &user ||
           (!isa<RowReduceOp>(op) && llvm::is_contained(ops, op));
  };
  SmallVector<OperandTile, 4> staged = context.tiling.getStagedTiles();
  for (auto [operand, argument] : llvm::zip_equal(
           ProductOpInterface(context.op).getOperandsOf(region, sum),
           body.getArguments().drop_front(!sums.empty()))) {
    const Access &access = context.accesses[operand];
    auto *tile = llvm::find_if(
        staged, [&](const OperandTile &one) { return one.operand == operand; });
    if (isa<TableType>(argument.getType()))
      tables[argument] = &access;
    else if (llvm::none_of(argument.getUsers(), isNeeded))
      continue;
    else if (tile == staged.end())
      known[argument] = loadFromMemory(access, /*alignment=*/1);
    else
      known[argument] = site.tiles.empty()
                            ? loadFromMemory(access, tile->alignment)
                            : loadStaged(*tile);
  }
  for (Operation *op : ops) {
    auto isInvariant = [&](Value value) { return known[value].isInvariant; };
    bool hoists =
        isa<RowReduceOp>(op) || (!isa<IndexOp, LookupOp>(op) &&
                                 llvm::all_of(op->getOperands(), isInvariant));
    OpBuilder::InsertionGuard guard(b);
    if (hoists)
      b.setInsertionPoint(site.preamble);
    Elements results = compute(*op);
    results.isInvariant = hoists;
    for (OpResult result : op->getResults()) {
      known[result] = results;
      for (Value &value : known[result].values)
        if (value && result.getResultNumber())
          value = value.getDefiningOp()->getResult(result.getResultNumber());
    }
  }

  const Elements &computed = known[user.getOperand(0)];
  Elements exists;
  if (site.limit)
    exists = generate(getBits(Dim::K), [&](uint32_t index) {
      return getCoordinate(Dim::K, index) < *site.limit;
    });
  Value padding = site.padding ? site.padding : b.zero(computed[0].getType());
  return llvm::map_to_vector(llvm::seq(count), [&](uint32_t index) -> Value {
    return site.limit ? arith::SelectOp::create(b, exists[index],
                                                computed[index], padding)
                      : computed[index];
  });
}
