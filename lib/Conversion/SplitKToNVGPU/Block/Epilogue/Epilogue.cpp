//===- Epilogue.cpp - From a register tile to the output ------------------===//

#include "Block/BlockLowering.h"
#include "splitk/IR/EpilogueUses.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::splitk;

/// Loads are issued for this many elements before any of them is stored. The
/// output may be an input too, so LLVM could not move them up by itself.
static constexpr size_t kElementsPerBatch = 32;
static constexpr size_t kMostPrefetches = 8;
/// A longer epilogue runs in a loop, which bounds the time to compile it. A
/// math function such as `erf` counts for what it expands to.
static constexpr int64_t kMostUnrolledInstructions = 8192;
static constexpr int64_t kInstructionsPerFunction = 25;

namespace {
/// An input that differs from element to element, or that may not be needed.
struct Input {
  BlockArgument argument;
  const Access *access;
  int64_t width;
  /// The bits of a position that it depends on.
  uint32_t positionBits;
  /// What has been loaded, by position.
  DenseMap<uint32_t, Value> loaded;
};

class Epilogue {
public:
  Epilogue(KernelBuilder &b, EpilogueOp op);
  void emit();

private:
  GlobalTile getTile(const Access &access) {
    return {b, access, Dim::M, Dim::N, item.getOrigin(), b.position(layout)};
  }
  SmallVector<Run> getLoads(const Input &input) {
    return getRuns(layout.registers.without(~input.positionBits),
                   getUnit(input.access->getContiguousDim()), input.width);
  }
  /// The batch of rows without a group is past the end.
  Int hasGroup(const GlobalTile &tile, const Access &access) {
    if (!access.uses(Dim::Batch) || !item.rowList)
      return b.boolean(true);
    return tile.isInside(0, Dim::Batch, kMaxDimension);
  }
  Int isOwn(const GlobalTile &tile, Dim dim, uint32_t position);
  Int isOwn(const GlobalTile &tile, const Input &input, uint32_t position);
  Int isOwn(const GlobalTile &output, const Run &store) {
    return isOwn(output, Dim::M, store.first) &
           isOwn(output, Dim::N, store.first);
  }
  void prefetchInputs();
  void computeUniformValues();
  Int isNeeded(BlockArgument argument);
  void load(Input &input, ArrayRef<Run> stores);
  Values getArguments(ValueRange sums, unsigned index);
  Value compute(ValueRange arguments);
  bool isTooLongToUnroll() const;
  void storeUnrolled(const GlobalTile &output, ValueRange sums,
                     ArrayRef<Run> stores);
  void storeRolled(const GlobalTile &output, ValueRange sums,
                   ArrayRef<Run> stores);

  KernelBuilder &b;
  EpilogueOp op;
  WorkItem item;
  /// Of one sum.
  TileType type;
  const TileLayout &layout;
  Block &body;
  SmallVector<Access> accesses;
  EpilogueUses uses;
  SmallVector<Input> inputs;
  /// The region's values that are the same for the whole tile.
  IRMapping uniform;
};
} // namespace

Epilogue::Epilogue(KernelBuilder &b, EpilogueOp op)
    : b(b), op(op), item(WorkItem::get(b, op.getItem())),
      type(TileType::get(
          op.getSource().getType().getElementType(),
          op.getSource().getType().getLayout().getFirstOf(op.getSums()))),
      layout(type.getLayout()), body(op.getRegion().front()),
      accesses(IndexedOpInterface(op).getAccesses()), uses(op) {
  for (auto [argument, access, width] :
       llvm::zip(getEpilogueInputs(op), accesses, op.getWidths())) {
    uint32_t bits = (access.uses(Dim::M) ? kRowBits : 0) |
                    (access.uses(Dim::N) ? kColumnBits : 0);
    if (!uses.isUniform(argument) && !argument.use_empty())
      inputs.push_back(
          {argument, &access, width, bits, DenseMap<uint32_t, Value>()});
  }
}

/// Whether the element exists, and no neighbouring tile sees to it.
Int Epilogue::isOwn(const GlobalTile &tile, Dim dim, uint32_t position) {
  auto [rows, columns] = op.getExtents();
  Int inside = tile.isInside(position, dim, dim == Dim::M ? rows : columns);
  Value first = dim == Dim::M ? item.ownM : item.ownN;
  return first ? !tile.isBelow(position, dim, b.wrap(first)) & inside : inside;
}

Int Epilogue::isOwn(const GlobalTile &tile, const Input &input,
                    uint32_t position) {
  Int own = hasGroup(tile, *input.access);
  for (Dim dim : {Dim::M, Dim::N})
    if (input.access->uses(dim))
      own = isOwn(tile, dim, position) & own;
  return own;
}

/// Starts small inputs on their way to the L2 cache before the main loop, so
/// that the end of the kernel does not wait for memory a second time.
void Epilogue::prefetchInputs() {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(op.getItem());
  for (const Input &input : inputs) {
    SmallVector<Run> loads = getLoads(input);

    if (loads.size() > kMostPrefetches || uses.getChosenUses(input.argument))
      continue;
    GlobalTile tile = getTile(*input.access);
    for (const Run &run : loads)
      b.when(isOwn(tile, input, run.first) & b.isFirstHolder(layout),
             [&] { tile.getMemory().prefetch(tile.getOffset(run.first)); });
  }
}

void Epilogue::computeUniformValues() {
  for (auto [argument, access] : llvm::zip(getEpilogueInputs(op), accesses)) {
    if (!uses.isUniform(argument))
      continue;
    Value value = access.getValue();
    if (isa<MemRefType>(value.getType())) {
      GlobalTile tile = getTile(access);
      Value zero = b.zero(argument.getType());
      auto load = [&] { return tile.getMemory().load(tile.getOffset(0), 1); };
      value = b.when(hasGroup(tile, access), load, zero).front();
    }
    uniform.map(argument, value);
  }
  for (Operation &inner : body.without_terminator())
    if (uses.isUniform(inner.getResult(0)))
      b.clone(inner, uniform);
}

/// An input is not needed while a uniform condition steers every `select` that
/// uses it to the other side.
Int Epilogue::isNeeded(BlockArgument argument) {
  std::optional<SmallVector<OpOperand *>> sides = uses.getChosenUses(argument);
  if (!sides)
    return b.boolean(true);
  Int needed = b.boolean(false);
  for (OpOperand *side : *sides) {
    auto select = cast<arith::SelectOp>(side->getOwner());

    Int condition = b.wrap(uniform.lookup(select.getCondition()));
    needed = (side == &select.getTrueValueMutable() ? condition : !condition) |
             needed;
  }
  return needed;
}

/// Loads what `stores` need of `input` and do not have yet.
void Epilogue::load(Input &input, ArrayRef<Run> stores) {
  DenseSet<uint32_t> wanted;
  for (const Run &store : stores)
    for (unsigned index : store.registers)
      wanted.insert(layout.registers.apply(index) & input.positionBits);

  GlobalTile tile = getTile(*input.access);
  Int needed = isNeeded(input.argument);
  uint32_t unit = getUnit(input.access->getContiguousDim());
  for (const Run &run : getLoads(input)) {
    size_t count = run.registers.size();
    auto positions =
        llvm::map_to_vector(llvm::seq<uint32_t>(count), [&](uint32_t step) {
          return run.first + step * unit;
        });
    if (input.loaded.contains(run.first) ||
        llvm::none_of(positions,
                      [&](uint32_t at) { return wanted.contains(at); }))
      continue;
    Values zeros(count, b.zero(input.argument.getType()));
    Values values = b.when(
        isOwn(tile, input, run.first) & needed,
        [&] { return tile.getMemory().load(tile.getOffset(run.first), count); },
        zeros);
    for (auto [position, value] : llvm::zip_equal(positions, values))
      input.loaded[position] = value;
  }
}

/// The sums in register `index`, and then each of `inputs`.
Values Epilogue::getArguments(ValueRange sums, unsigned index) {
  Values arguments;
  for (size_t at = index; at < sums.size(); at += type.getNumRegisters())
    arguments.push_back(sums[at]);
  for (const Input &input : inputs)
    arguments.push_back(
        input.loaded.at(layout.registers.apply(index) & input.positionBits));
  return arguments;
}

Value Epilogue::compute(ValueRange arguments) {
  IRMapping mapping = uniform;
  mapping.map(body.getArguments(), arguments.take_front(op.getSums()));
  for (auto [input, value] :
       llvm::zip_equal(inputs, arguments.drop_front(op.getSums())))
    mapping.map(input.argument, value);
  for (Operation &inner : body.without_terminator())
    if (!uniform.contains(&inner))
      b.clone(inner, mapping);
  return mapping.lookup(body.getTerminator()->getOperand(0));
}

bool Epilogue::isTooLongToUnroll() const {
  int64_t instructions = 0;
  for (Operation &inner : body.without_terminator()) {
    bool expands =
        isa<math::MathDialect>(inner.getDialect()) && !isa<math::FmaOp>(inner);
    if (!uniform.contains(&inner))
      instructions += expands ? kInstructionsPerFunction : 1;
  }
  return instructions * type.getNumRegisters() > kMostUnrolledInstructions;
}

void Epilogue::storeUnrolled(const GlobalTile &output, ValueRange sums,
                             ArrayRef<Run> stores) {
  for (const Run &store : stores)
    b.when(isOwn(output, store), [&] {
      Values results =
          llvm::map_to_vector(store.registers, [&](unsigned index) {
            return compute(getArguments(sums, index));
          });
      output.getMemory().store(output.getOffset(store.first), results);
    });
}

/// Registers cannot be indexed, so the loop carries a queue: each turn takes an
/// element's arguments off its front, and puts the result on its back.
void Epilogue::storeRolled(const GlobalTile &output, ValueRange sums,
                           ArrayRef<Run> stores) {
  Value idle = b.zero(body.getTerminator()->getOperand(0).getType());
  Values waiting;
  for (const Run &store : stores) {
    for (unsigned index : store.registers) {
      waiting.push_back(isOwn(output, store));
      waiting.append(getArguments(sums, index));
    }
  }
  size_t width = stores.front().registers.size();
  size_t count = stores.size() * width, each = waiting.size() / count;
  waiting.append(count, idle);
  Values last = b.loop(b.i32(count), waiting, [&](Int, ValueRange queue) {
    b.keepLoopRolled();
    auto computeFront = [&] {
      return Values{compute(queue.slice(1, each - 1))};
    };
    Values result = b.when(b.wrap(queue.front()), computeFront, idle);
    Values next = queue.drop_back(count);
    std::rotate(next.begin(), next.begin() + each, next.end());
    llvm::append_range(next, queue.take_back(count - 1));
    next.append(result);
    return next;
  });
  ValueRange results = ValueRange(last).take_back(count);
  for (auto [index, store] : llvm::enumerate(stores))
    b.when(isOwn(output, store), [&] {
      output.getMemory().store(output.getOffset(store.first),
                               results.slice(index * width, width));
    });
}

void Epilogue::emit() {
  prefetchInputs();
  GlobalTile output = getTile(accesses.back());
  // A thread past the edge would read a broadcast input, which for a single row
  // may be the output that another thread writes.
  Int hasAny = output.isInside(0, op.getExtents()) & b.isFirstHolder(layout);
  if (Value isSpare = item.isSpare)
    hasAny = !b.wrap(isSpare) & hasAny;
  b.when(hasAny, [&] {
    computeUniformValues();
    Values sums = b.unpack(op.getSource());
    SmallVector<Run> stores =
        getRuns(layout.registers, getUnit(accesses.back().getContiguousDim()),
                op.getWidths().back());
    size_t perBatch = std::max<size_t>(1, kElementsPerBatch /
                                              stores.front().registers.size());

    bool rolls = isTooLongToUnroll();
    for (ArrayRef<Run> rest = stores; !rest.empty();) {
      ArrayRef<Run> batch = rest.take_front(perBatch);
      rest = rest.drop_front(batch.size());
      for (Input &input : inputs)
        load(input, batch);
      if (rolls)
        storeRolled(output, sums, batch);
      else
        storeUnrolled(output, sums, batch);
    }
  });
}

Values splitk::lower(KernelBuilder &b, EpilogueOp op) {
  expandShorthands(op.getRegion());
  Epilogue(b, op).emit();
  return {};
}
