//===- Operands.cpp - From a stage to registers ---------------------------===//
//
// A region is cloned for each element that a thread holds, as plain scalar
// code. `splitk-pair-elements` later makes that code fast.
//
//===----------------------------------------------------------------------===//

#include "Block/MainLoop/Operands.h"

#include "splitk/Mma/Family.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// For each dimension, the coordinate in the block's tile that each register of
/// each thread has.
struct Spread {
  std::array<TileLayout, kDims.size()> coordinates;

  /// From a layout whose rows and columns run along these dimensions.
  Spread(const TileLayout &layout, Dim rows, Dim columns) {
    LinearMap all = LinearMap::strided(kRow, 1);
    coordinates.fill(layout.then({}));
    (*this)[rows] = layout.then(byPosition(all, {}));
    (*this)[columns] = layout.then(byPosition({}, all));
  }

  TileLayout &operator[](Dim dim) {
    return coordinates[llvm::to_underlying(dim)];
  }

  /// Warps that hold the same sums take successive stretches of `depth`.
  void spreadWarps(const TileLayout &sums, uint32_t depth) {
    for (auto [bit, basis] : llvm::enumerate(sums.warps.getBases()))
      if (!basis)
        (*this)[Dim::K].warps[bit] = std::exchange(depth, 2 * depth);
  }

  /// The positions, with `rows` as the rows and K as the columns.
  TileLayout getPositions(Dim rows) {
    TileLayout layout = (*this)[rows].then(LinearMap::strided(kRow, kRow));
    for (auto part :
         {&TileLayout::registers, &TileLayout::lanes, &TileLayout::warps})
      for (auto [bit, k] : llvm::enumerate(((*this)[Dim::K].*part).getBases()))
        (layout.*part)[bit] |= k;
    return layout;
  }
};

/// A value of a region, in all of a thread's registers.
struct Elements {
  /// The bits of a register's number that it depends on.
  uint32_t bits = 0;
  /// By register, for those that have no other bits.
  Values values;

  Value operator[](uint32_t index) const { return values[index & bits]; }
};
} // namespace

/// One run of a region over a tile.
class Operands::Call {
public:
  Call(Operands &all, const Stage &stage, const Spread &spread, int64_t first)
      : all(all), b(all.b), stage(stage), spread(spread), first(first),
        count(this->spread[Dim::K].registers.getSize()) {}

  /// A fold takes `sums` as its first argument.
  Values run(FactorRegion region, ValueRange sums = {});

private:
  Elements generate(uint32_t bits, function_ref<Value(uint32_t)> compute);
  uint32_t getBits(Dim dim, int64_t sharing = 1);
  Int getCoordinate(Dim dim, uint32_t index);
  Elements loadStaged(const OperandTile &tile);
  Elements loadSingly(const Access &access);
  Value loadIntoLanes(const Access &table);
  Value lookUp(const Access &table, Value lanes, ValueRange indices);
  Elements compute(Operation &op);

  Operands &all;
  KernelBuilder &b;
  const Stage &stage;
  Spread spread;
  int64_t first;
  uint32_t count;
  DenseMap<Value, Elements> known;
  DenseMap<Value, const Access *> tables;
};

Elements Operands::Call::generate(uint32_t bits,
                                  function_ref<Value(uint32_t)> compute) {
  Elements elements = {bits, Values(bits + 1)};
  for (uint32_t index = 0; index <= bits; ++index)
    if (!(index & ~bits))
      elements.values[index] = compute(index);
  return elements;
}

/// The bits of a register's number that move along `dim` by `sharing` or more.
uint32_t Operands::Call::getBits(Dim dim, int64_t sharing) {
  uint32_t bits = 0;
  for (auto [bit, basis] : llvm::enumerate(spread[dim].registers.getBases()))
    if (basis >= sharing)
      bits |= 1U << bit;
  return bits;
}

/// The parts are joined by `or`, which shows that they have no bits in common.
Int Operands::Call::getCoordinate(Dim dim, uint32_t index) {
  Point origin = all.item.getOrigin();
  if (dim == Dim::Batch)
    return origin[dim];
  uint32_t own = spread[dim].registers.apply(index);
  if (dim == Dim::K) {
    origin[dim] = stage.k & -all.tiling.getPlan().block.k;
    own |= first;
  }
  Int coordinate =
      origin[dim] | b.apply(spread[dim].getThreads(), b.thread()) | own;
  return dim == Dim::M && origin.rowList
             ? loadEntry(b, origin.rowList, coordinate)
             : coordinate;
}

Elements Operands::Call::loadStaged(const OperandTile &tile) {
  TileLayout layout = spread.getPositions(tile.dim).then(tile.getSharingMap());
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

  Value source = stage.tiles[tile.operand];
  Type element = cast<SharedType>(source.getType()).getElementType();
  Values loaded =
      b.unpack(LoadSharedOp::create(b, TileType::get(element, layout), source,
                                    first / tile.storage->depthSharing, false));
  LinearMap registerOf = needed.then(layout.registers.invert());
  return generate((count - 1) & ~needed.getFreeBits(), [&](uint32_t index) {
    return loaded[registerOf.apply(index)];
  });
}

/// Elements past an edge read the last one that there is.
Elements Operands::Call::loadSingly(const Access &access) {
  if (!isa<MemRefType>(access.getValue().getType()))
    return {0, {access.getValue()}};
  OpBuilder::InsertionGuard guard(b);
  if (!access.uses(Dim::K))
    b.setInsertionPoint(all.preamble);
  uint32_t bits = 0;
  Point last;
  for (Dim dim : kDims) {
    if (!access.uses(dim))
      continue;
    int64_t sharing = dim == Dim::M && all.item.rowList ? 1 : kRow;
    for (const Piece &piece : access.getPieces(dim))
      sharing = std::gcd(sharing, piece.divisor);
    bits |= getBits(dim, sharing);
    Value size = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), access.createBound(b, b.getLoc(), dim));
    last[dim] = (b.wrap(size) - 1).toI32();
  }
  GlobalOperand operand(b, access);
  return generate(bits, [&](uint32_t index) {
    Point point;
    for (Dim dim : kDims)
      if (access.uses(dim))
        point[dim] = getCoordinate(dim, index).min(last[dim]);
    return operand.load(point);
  });
}

static ArrayRef<int64_t> getShape(const Access &table) {
  return cast<MemRefType>(table.getValue().getType()).getShape();
}

/// Lane l holds the bits of element l, counted round and round.
Value Operands::Call::loadIntoLanes(const Access &table) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(all.preamble);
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

Value Operands::Call::lookUp(const Access &table, Value lanes,
                             ValueRange indices) {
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

Elements Operands::Call::compute(Operation &op) {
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

Values Operands::Call::run(FactorRegion region, ValueRange sums) {
  ProductOpInterface product = all.op;
  Block &body = *product.getBody(region);
  if (!sums.empty())
    known[body.getArgument(0)] = {count - 1, sums};
  SmallVector<OperandTile, 4> staged = all.tiling.getStagedTiles();
  for (auto [operand, argument] :
       llvm::zip_equal(product.getOperandsOf(region),
                       body.getArguments().drop_front(!sums.empty()))) {
    auto *tile = llvm::find_if(
        staged, [&](const OperandTile &one) { return one.operand == operand; });
    if (isa<TableType>(argument.getType()))
      tables[argument] = &all.accesses[operand];
    else if (!argument.use_empty())
      known[argument] = tile == staged.end() ? loadSingly(all.accesses[operand])
                                             : loadStaged(*tile);
  }
  for (Operation &op : body.without_terminator()) {
    Elements results = compute(op);
    for (OpResult result : op.getResults()) {
      known[result] = results;
      for (Value &value : known[result].values)
        if (value && result.getResultNumber())
          value = value.getDefiningOp()->getResult(result.getResultNumber());
    }
  }

  const Elements &yielded = known[body.getTerminator()->getOperand(0)];
  Elements exists;
  if (stage.isRagged)
    exists = generate(getBits(Dim::K), [&](uint32_t index) {
      return getCoordinate(Dim::K, index) < all.item.kEnd;
    });
  Value zero = b.zero(yielded[0].getType());
  return llvm::map_to_vector(llvm::seq(count), [&](uint32_t index) -> Value {
    return stage.isRagged
               ? arith::SelectOp::create(b, exists[index], yielded[index], zero)
               : yielded[index];
  });
}

Operands::Operands(KernelBuilder &b, MainLoopOp op, const Tiling &tiling,
                   const TileLayout &sums)
    : b(b), op(op), tiling(tiling), sums(sums),
      item(WorkItem::get(b, op.getItem())),
      accesses(IndexedOpInterface(op).getAccesses()),
      preamble(Value(b.i32(0)).getDefiningOp()) {
  for (Region &region : op.getFactorRegions())
    expandShorthands(region);
}

Value Operands::loadFactor(const Stage &stage, const OperandTile &factor,
                           int64_t first, int64_t depth) {
  const Arithmetic &arithmetic = tiling.getProblem().arithmetic;
  Type element = factor.dim == Dim::M ? arithmetic.a : arithmetic.b;
  TileLayout positions = tiling.getFactorPositions(factor, sums, depth);
  const MmaPlan &plan = tiling.getPlan().mma;
  TileType fragments = TileType::get(
      element, plan.family->getFragmentLayout(plan, sums, factor.index, depth,
                                              element.getIntOrFloatBitWidth()));
  if (factor.isDecoded) {
    Spread spread(positions, factor.dim, Dim::K);
    spread.spreadWarps(sums, plan.warp.k);
    return b.pack(fragments,
                  Call(*this, stage, spread, first).run(getDecode(factor.dim)));
  }
  Value loaded = LoadSharedOp::create(
      b, TileType::get(element, positions), stage.tiles[factor.operand], first,
      factor.dim == Dim::N && arithmetic.has(GemmFlags::ShuffledB));
  return loaded.getType() == fragments ? loaded
                                       : b.pack(fragments, b.unpack(loaded));
}

Values Operands::fold(const Stage &stage, int64_t first, Value period) {
  Values elements = b.unpack(period);
  if (!tiling.getProblem().fold)
    return llvm::map_to_vector(elements, [&](Value sum) {
      return b.convert(sum, op.getAccumulatorType());
    });
  Spread spread(sums, tiling.getRowOperand().dim,
                tiling.getColumnOperand().dim);
  spread.spreadWarps(sums, tiling.getPlan().mma.warp.k);
  return Call(*this, stage, spread, first).run(FactorRegion::Fold, elements);
}
