//===- SplitKToLoops.cpp - Products as plain loops ------------------------===//

#include "splitk/Conversion/SplitKToLoops/Passes.h"
#include "splitk/IR/FoldGuards.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_CONVERTSPLITKTOLOOPSPASS
#include "splitk/Conversion/SplitKToLoops/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

namespace {
/// Builds loops over the dimensions of an op, and accesses to its operands at
/// the current point of those loops.
class LoopNest {
public:
  explicit LoopNest(IndexedOpInterface op)
      : b(op.getLoc(), op), accesses(op.getAccesses()), maps(op.getFullMaps()),
        grouping(getGrouping(op)), groups(isa<ReduceOp>(op) ? 1 : 2) {
    for (Dim dim : kDims) {
      sizes.push_back(getValueOrCreateConstantIndexOp(
          b, b.getLoc(), createSize(b, b.getLoc(), accesses, dim)));
      point.push_back(index(0));
    }
  }

  Value index(int64_t number) {
    return arith::ConstantIndexOp::create(b, number);
  }
  Value getSize(Dim dim) const { return sizes[llvm::to_underlying(dim)]; }
  Value &at(Dim dim) { return point[llvm::to_underlying(dim)]; }

  void loop(Value begin, Value end, function_ref<void(Value)> body) {
    auto op = scf::ForOp::create(b, begin, end, index(1));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(op.getBody());
    body(op.getInductionVar());
  }

  void loop(Dim dim, Value begin, Value end, function_ref<void()> body) {
    loop(begin, end, [&](Value coordinate) {
      llvm::SaveAndRestore outer(at(dim), coordinate);
      body();
    });
  }

  /// Loops over all of `dims`, the first outermost.
  void loop(ArrayRef<Dim> dims, function_ref<void()> body) {
    if (dims.empty())
      return body();
    loop(dims.front(), index(0), getSize(dims.front()),
         [&] { loop(dims.drop_front(), body); });
  }

  Value load(unsigned operand) {
    Value value = accesses[operand].getValue();
    if (!isa<MemRefType>(value.getType()))
      return value;
    return memref::LoadOp::create(b, value, getIndices(maps[operand]));
  }

  /// Computes the operand of `user`, which is a yield or a row reduction. The
  /// arguments of a table are the operands themselves.
  Value inlineOperand(Operation &user, ValueRange arguments) {
    IRMapping mapping = reducedRows;
    mapping.map(user.getBlock()->getArguments(), arguments);
    for (Operation *op : getOpsForEachElement(user)) {
      if (auto coordinate = dyn_cast<IndexOp>(op))
        mapping.map(coordinate.getResult(), at(coordinate.getDim()));
      else if (auto lookup = dyn_cast<LookupOp>(op))
        mapping.map(lookup.getResult(), lookUp(lookup, mapping));
      else if (!isa<RowReduceOp>(op))
        b.clone(*op, mapping);
    }
    return mapping.lookup(user.getOperand(0));
  }

  /// Runs `body` on each batch and row. A row of a grouped op has one batch,
  /// its group, which is the number of groups if it has none.
  void forEachRow(function_ref<void()> body) {
    if (!grouping)
      return loop({Dim::Batch, Dim::M}, body);
    loop(Dim::M, [&] {
      llvm::SaveAndRestore outer(at(Dim::Batch), findGroup());
      body();
    });
  }

  Value hasGroup() { return isBelow(at(Dim::Batch), getSize(Dim::Batch)); }

  /// Runs `epilogue` on `sums` and the operands before the output, and stores.
  void finish(Region &epilogue, ValueRange sums) {
    SmallVector<Value> arguments = sums;
    unsigned output = accesses.size() - 1;
    for (unsigned input : llvm::seq<unsigned>(
             output - (epilogue.getNumArguments() - sums.size()), output))
      arguments.push_back(accesses[input].uses(Dim::Batch)
                              ? orZero(hasGroup(),
                                       accesses[input].getElementType(),
                                       [&] { return load(input); })
                              : load(input));
    Value result = inlineOperand(epilogue.front().back(), arguments);
    memref::StoreOp::create(b, result, accesses.back().getValue(),
                            getIndices(maps.back()));
  }

  Value createZero(Type type) {
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  }

  Value convert(Value value, Type type, bool isUnsigned = false) {
    // These have one width, so neither extends to the other.
    if (value.getType().isBF16() && type.isF16())
      value = convert(value, b.getF32Type());
    return convertScalarToDtype(b, b.getLoc(), value, type, isUnsigned);
  }

  Value add(Value x, Value y) {
    if (isa<FloatType>(x.getType()))
      return arith::AddFOp::create(b, x, y);
    return arith::AddIOp::create(b, x, y);
  }

  ImplicitLocOpBuilder b;
  SmallVector<Access> accesses;
  /// The current row's result of each row reduction.
  IRMapping reducedRows;

private:
  SmallVector<Value, 8> getIndices(AffineMap map) {
    return *affine::expandAffineMap(b, b.getLoc(), map, point);
  }

  Value isBelow(Value x, Value limit) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, x, limit);
  }

  Value orZero(Value condition, Type type, function_ref<Value()> compute) {
    auto branch =
        scf::IfOp::create(b, type, condition, /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, compute());
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, createZero(type));
    return branch.getResult(0);
  }

  Value lookUp(LookupOp op, const IRMapping &mapping) {
    Value table = mapping.lookup(op.getTable());
    Value inside = arith::ConstantIntOp::create(b, 1, 1);
    SmallVector<Value> indices;
    for (auto [own, extent] : llvm::zip_equal(
             op.getIndices(), cast<MemRefType>(table.getType()).getShape())) {
      indices.push_back(mapping.lookup(own));
      inside = arith::AndIOp::create(b, inside,
                                     isBelow(indices.back(), index(extent)));
    }
    return orZero(inside, op.getType(),
                  [&] { return memref::LoadOp::create(b, table, indices); });
  }

  Value findGroup() {
    Value count = getSize(Dim::Batch);
    auto read = [&] {
      return arith::IndexCastOp::create(b, b.getIndexType(), load(groups));
    };
    if (grouping == Grouping::Indices)
      return arith::MinUIOp::create(b, read(), count);
    auto search = scf::ForOp::create(b, index(0), count, index(1), count);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(search.getBody());
    llvm::SaveAndRestore outer(at(Dim::Batch), search.getInductionVar());
    Value isAbove =
        arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, read(), at(Dim::M));
    Value first = arith::MinUIOp::create(
        b, search.getRegionIterArg(0),
        arith::SelectOp::create(b, isAbove, at(Dim::Batch), count));
    scf::YieldOp::create(b, first);
    return search.getResult(0);
  }

  SmallVector<AffineMap> maps;
  std::optional<Grouping> grouping;
  /// The operand that holds them, if there is a grouping.
  unsigned groups;
  SmallVector<Value> sizes, point;
};

/// How K is cut. Each output slice is the sum of `group` partitions.
struct Cut {
  int64_t tile = 1;
  int64_t group = 1;
  Slicing slicing = Slicing::Balanced;
};

/// Builds a `gemm` or a `partial_gemm`, one row of sums at a time.
class ProductLoops : LoopNest {
public:
  ProductLoops(ProductOpInterface op, Cut cut)
      : LoopNest(op), op(op), cut(cut), held(getHeld(op.getAccumulatorType())) {
  }

  void build() {
    SmallVector<Value, 2> totals(op.getSums());
    std::ranges::generate(totals, [&] { return createRow(held); });
    Block *fold = op.getBody(FactorRegion::Fold);
    Value partial = createRow(held);
    Value period =
        createRow(fold ? getHeld(fold->getArgument(0).getType()) : held);
    auto buildRow = [&] {
      for (currentSum = 0; currentSum < totals.size(); ++currentSum)
        sumPartitions(totals[currentSum], partial, period);
      loop(Dim::N, [&] {
        finish(getEpilogue(op), llvm::map_to_vector(totals, [&](Value total) {
                 return convert(read(total), op.getAccumulatorType());
               }));
      });
    };
    loop(Dim::Slice, [&] { forEachRow(buildRow); });
    for (Value row : totals)
      memref::DeallocOp::create(b, row);
    for (Value row : {partial, period})
      memref::DeallocOp::create(b, row);
  }

private:
  bool has(GemmFlags flag) { return bitEnumContainsAny(op.getFlags(), flag); }
  Type getHeld(Type sum) { return sum.isF16() ? b.getF32Type() : sum; }

  Value createRow(Type type) {
    return memref::AllocOp::create(
        b, MemRefType::get(ShapedType::kDynamic, type), getSize(Dim::N));
  }
  Value read(Value row) { return memref::LoadOp::create(b, row, at(Dim::N)); }
  void write(Value row, Value value) {
    memref::StoreOp::create(b, value, row, at(Dim::N));
  }
  void updateRow(Value row, function_ref<Value()> compute) {
    loop(Dim::N, [&] { write(row, compute()); });
  }

  void clear(Value row) {
    updateRow(row, [&] { return createZero(getElementTypeOrSelf(row)); });
  }

  /// Where along K `partition` starts. The one past the last starts at K.
  Value createStart(Value partition) {
    Value k = getSize(Dim::K), tile = index(cut.tile);
    Value count =
        arith::MulIOp::create(b, getSize(Dim::Slice), index(cut.group));
    Value tiles;
    if (cut.slicing == Slicing::Cutlass) {
      Value each =
          arith::DivUIOp::create(b, arith::DivUIOp::create(b, k, tile), count);
      tiles = arith::MulIOp::create(b, each, partition);
    } else {
      Value all = arith::CeilDivUIOp::create(b, k, tile);
      tiles = arith::DivUIOp::create(
          b, arith::MulIOp::create(b, all, partition), count);
    }
    Value isEnd =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, partition, count);
    return arith::SelectOp::create(b, isEnd, k,
                                   arith::MulIOp::create(b, tiles, tile));
  }

  /// `partial` and `period` are rows to work in.
  void sumPartitions(Value total, Value partial, Value period) {
    clear(total);
    Value first = arith::MulIOp::create(b, at(Dim::Slice), index(cut.group));
    Value count =
        arith::SelectOp::create(b, hasGroup(), index(cut.group), index(0));
    loop(first, add(first, count), [&](Value partition) {
      reduceRow();
      Value begin = createStart(partition);
      Value end = createStart(add(partition, index(1)));
      if (op.getBody(FactorRegion::Fold))
        sumFolds(partial, period, begin, end);
      else
        sumProducts(partial, begin, end);
      updateRow(total, [&] {
        Value before = read(total);
        return add(before, read(partial));
      });
    });
  }

  unsigned getB() { return op.getOwnOperands(currentSum).front(); }

  void sumProducts(Value row, Value begin, Value end) {
    clear(row);
    auto addTerm = [&] { write(row, multiplyAdd(read(row))); };
    if (accesses[getB()].getContiguousDim() == Dim::N)
      loop(Dim::K, begin, end, [&] { loop(Dim::N, addTerm); });
    else
      loop(Dim::N, [&] { loop(Dim::K, begin, end, addTerm); });
  }

  /// `sums` is a row for one period.
  void sumFolds(Value row, Value sums, Value begin, Value end) {
    clear(row);
    Value period = index(static_cast<int64_t>(*op.getPeriod()));
    auto periods = scf::ForOp::create(b, begin, end, period);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(periods.getBody());
    Value first = periods.getInductionVar();
    sumProducts(sums, first,
                arith::MinUIOp::create(b, add(first, period), end));
    llvm::SaveAndRestore outer(at(Dim::K), first);
    updateRow(row, [&] {
      Type type = op.getBody(FactorRegion::Fold)->getArgument(0).getType();
      Value term = run(FactorRegion::Fold, {convert(read(sums), type)});
      return add(read(row), convert(term, held));
    });
  }

  void reduceRow() {
    Block *body = op.getBody(FactorRegion::DecodeA);
    if (!body)
      return;
    for (RowReduceOp reduction : body->getOps<RowReduceOp>()) {
      auto terms = scf::ForOp::create(b, index(0), getSize(Dim::K), index(1),
                                      reduction.createIdentity(b));
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(terms.getBody());
      llvm::SaveAndRestore outer(at(Dim::K), terms.getInductionVar());
      Value term = run(FactorRegion::DecodeA, {}, reduction);
      scf::YieldOp::create(
          b, reduction.createCombination(b, terms.getRegionIterArg(0), term));
      reducedRows.map(reduction.getResult(), terms.getResult(0));
    }
  }

  /// Runs `region` on `arguments` and its operands, up to `user` or else its
  /// yield. Without the region, gives the first.
  Value run(FactorRegion region, SmallVector<Value> arguments = {},
            Operation *user = nullptr) {
    Block *body = op.getBody(region);
    for (unsigned operand : op.getOperandsOf(region, currentSum)) {
      bool isTable =
          body && isa<TableType>(body->getArgument(arguments.size()).getType());
      arguments.push_back(isTable ? accesses[operand].getValue()
                                  : load(operand));
    }
    return body ? inlineOperand(user ? *user : body->back(), arguments)
                : arguments.front();
  }

  Value loadB() {
    if (!has(GemmFlags::ShuffledB))
      return run(FactorRegion::DecodeB);
    LinearMap shuffle = getColumnShuffle(accesses[getB()].getElementBits());
    Value column = at(Dim::N);
    Value stored = arith::AndIOp::create(b, column, index(-shuffle.getSize()));
    for (auto [bit, base] : llvm::enumerate(shuffle.getBases())) {
      Value shifted =
          arith::ShRUIOp::create(b, column, index(static_cast<int64_t>(bit)));
      Value isSet = arith::AndIOp::create(b, shifted, index(1));
      stored = arith::XOrIOp::create(
          b, stored, arith::MulIOp::create(b, isSet, index(base)));
    }
    llvm::SaveAndRestore plain(at(Dim::N), stored);
    return load(getB());
  }

  Value widen(Value factor, Type type, GemmFlags unsignedFlag) {
    if (has(GemmFlags::TF32))
      return createRoundToTF32(b, b.getLoc(), factor);
    return convert(factor, type, has(unsignedFlag));
  }

  Value multiplyAdd(Value sum) {
    Type type = sum.getType();
    Value x = widen(run(FactorRegion::DecodeA), type, GemmFlags::UnsignedA);
    Value y = widen(loadB(), type, GemmFlags::UnsignedB);
    if (isa<FloatType>(type))
      return math::FmaOp::create(b, x, y, sum);
    Value product = arith::MulIOp::create(b, x, y);
    return has(GemmFlags::Saturate) ? addSaturating(sum, product)
                                    : add(sum, product);
  }

  Value addSaturating(Value sum, Value term) {
    Type type = sum.getType();
    unsigned bits = type.getIntOrFloatBitWidth();
    Type wide = b.getIntegerType(2 * bits);
    auto bound = [&](const APInt &value) -> Value {
      return arith::ConstantIntOp::create(b, wide, value.sext(2 * bits));
    };
    sum = convert(sum, wide);
    sum = add(sum, convert(term, wide));
    sum = arith::MaxSIOp::create(b, sum, bound(APInt::getSignedMinValue(bits)));
    sum = arith::MinSIOp::create(b, sum, bound(APInt::getSignedMaxValue(bits)));
    return convert(sum, type);
  }

  ProductOpInterface op;
  Cut cut;
  Type held;
  unsigned currentSum = 0;
};
} // namespace

/// Nothing if `plan` does not put the ends of the slices at fixed places.
static std::optional<Cut> getCut(PlanAttr plan) {
  std::optional<TileShape> block = plan ? plan.getBlock() : std::nullopt;
  if (!block || plan.getSlicing() == Slicing::StreamK)
    return std::nullopt;
  return Cut{block->k, plan.getClusterSize().value_or(1),
             plan.getSlicing().value_or(Slicing::Balanced)};
}

static LogicalResult lower(GemmOp op) {
  std::optional<Cut> cut = getCut(op.getPlanAttr());
  if (cut)
    cut->group = op.getPlanAttr().getPartitions().value_or(1);
  ProductLoops(op, cut.value_or(Cut())).build();
  return success();
}

static LogicalResult lower(PartialGemmOp op) {
  std::optional<Cut> cut = getCut(op.getPlanAttr());
  if (!cut)
    return op.emitOpError()
           << "needs a plan with a block and a balanced or cutlass "
              "slicing to say where its slices end; run splitk-plan first";
  ProductLoops(op, *cut).build();
  return success();
}

static LogicalResult lower(ReduceOp op) {
  LoopNest nest(op);
  ImplicitLocOpBuilder &b = nest.b;
  Type type = op.getAccumulatorType();
  Value initial = arith::ConstantOp::create(
      b, op.getInitial().value_or(b.getZeroAttr(type)));
  auto buildElement = [&] {
    auto slices = scf::ForOp::create(b, nest.index(0), nest.getSize(Dim::Slice),
                                     nest.index(1), initial);
    b.setInsertionPointToStart(slices.getBody());
    nest.at(Dim::Slice) = slices.getInductionVar();
    Value sum = slices.getRegionIterArg(0), partial = nest.load(0);
    scf::YieldOp::create(
        b, op.getCombiner().empty()
               ? nest.add(sum, nest.convert(partial, type))
               : nest.inlineOperand(op.getCombiner().front().back(),
                                    {sum, partial}));
    b.setInsertionPointAfter(slices);
    nest.at(Dim::Slice) = nest.index(0);
    nest.finish(op.getEpilogue(), slices.getResult(0));
  };
  nest.forEachRow([&] { nest.loop(Dim::N, buildElement); });
  return success();
}

namespace {
struct ConvertSplitKToLoops
    : splitk::impl::ConvertSplitKToLoopsPassBase<ConvertSplitKToLoops> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    OpPassManager bufferize(ModuleOp::getOperationName());
    bufferize.addPass(createBufferizePass({.literal = true}));
    if (failed(runPipeline(bufferize, module)))
      return signalPassFailure();

    guardAgainstFolds(module);
    expandShorthands(module.getBodyRegion());
    module.walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op).Case<GemmOp, PartialGemmOp, ReduceOp>(
          [&](auto product) {
            if (failed(lower(product)))
              return signalPassFailure();
            product.erase();
          });
    });
  }
};
} // namespace
