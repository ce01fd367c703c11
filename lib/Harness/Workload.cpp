//===- Workload.cpp - Made-up arguments for a function --------------------===//

#include "splitk/Harness/Workload.h"

#include "Bounds.h"
#include "Meanings.h"
#include "Numerics.h"

#include "splitk/Compiler/Elements.h"
#include "splitk/Conversion/NarrowFloats/NarrowFloats.h"
#include "splitk/Harness/Comparison.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"
#include "splitk/Runtime/Errors.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallSet.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::splitk;
using llvm::Error;
using llvm::Expected;
using rt::BufferLayout;
using rt::HostBuffer;
using rt::makeError;
using rt::Opcode;
using Kind = Meaning::Kind;

namespace {
class WorkloadBuilder {
public:
  WorkloadBuilder(func::FuncOp function, const rt::FunctionInfo &info,
                  const WorkloadOptions &options)
      : function(function), info(info), options(options) {}

  Expected<Workload> build();

private:
  Error chooseLayout(unsigned index);
  void chooseOpenStrides(const rt::ArgumentInfo &argument,
                         BufferLayout &layout);
  uint64_t getSkew(unsigned index);
  int64_t getSize(Value shaped, unsigned axis) const;
  int64_t getSize(Operation *product, Dim dim) const;
  uint64_t drawNumber(const rt::ScalarType &type, const BufferLayout &layout,
                      uint64_t random) const;
  uint64_t drawField(unsigned index, uint64_t random) const;
  SmallVector<uint64_t> getChoices(unsigned index) const;
  void route(unsigned index, HostBuffer &buffer) const;
  Bound getBound(unsigned index);
  bool isExactOnIntegers(const Numerics &numerics, int64_t depth);
  void countIdleBytes(unsigned index);
  Expected<HostBuffer> generate(unsigned index);
  Error copyInput(unsigned index, Attribute input, HostBuffer &buffer);
  Error evaluate(ArrayRef<uint64_t> scalars);
  bool isHandPicked();

  func::FuncOp function;
  const rt::FunctionInfo &info;
  const WorkloadOptions &options;
  SmallVector<BufferLayout, 4> layouts;
  SmallVector<Meaning> meanings;
  Workload workload;
  bool integers = true;
  double range = 0;
  /// Whether the user's own values are all small integers too.
  bool givenIntegers = true;
};
} // namespace

/// Stacks the open dimensions outside the others, the last one innermost.
void WorkloadBuilder::chooseOpenStrides(const rt::ArgumentInfo &argument,
                                        BufferLayout &layout) {
  auto getExtent = [&](size_t dim) {
    int64_t stride = layout.strides[dim];
    return rt::compute(Opcode::Mul, stride,
                       stride < 0 ? -layout.sizes[dim] : layout.sizes[dim], 0);
  };
  int64_t extent = 0;
  layout.strides.assign(layout.sizes.size(), 0);
  for (auto [dim, stride] : llvm::enumerate(argument.strides))
    if (stride.isLiteral()) {
      layout.strides[dim] = stride.getLiteral();
      extent = std::max(extent, getExtent(dim));
    }
  for (size_t dim = layout.sizes.size(); dim-- > 0;) {
    if (argument.strides[dim].isLiteral())
      continue;
    int64_t padding = info.is(argument.strides[dim], Opcode::Stride) && extent
                          ? options.padding
                          : 0;
    layout.strides[dim] =
        rt::compute(Opcode::Add, extent ? extent : 1, padding, 0);
    extent = getExtent(dim);
  }
}

/// The extent of `own`, the dynamic axis of `dim` in one of `accesses`. If they
/// count `dim` in different units, it is the first from `size` on that suits
/// all.
static int64_t chooseExtent(ArrayRef<Access> accesses, Dim dim,
                            const Piece &own, int64_t size) {
  int64_t unit = 1;
  bool areAlike = true;
  for (const Access &access : accesses) {
    if (!access.uses(dim))
      continue;
    const Piece &last = access.getPieces(dim).back();
    areAlike &= !last.mayBeShared && last.divisor == own.divisor;
    if (!last.mayBeShared && last.divisor <= kMaxDimension &&
        unit <= kMaxDimension)
      unit = std::lcm(unit, last.divisor);
  }
  return areAlike ? size
                  : llvm::divideCeil(llvm::alignTo(size, unit), own.divisor);
}

/// The extent of a dynamic `axis`, as the product that takes `argument` needs
/// it.
static int64_t chooseExtent(Value argument, unsigned axis, int64_t size) {
  for (OpOperand &use : argument.getUses()) {
    if (!isProduct(use.getOwner()))
      continue;
    SmallVector<Access> accesses =
        cast<IndexedOpInterface>(use.getOwner()).getAccesses();
    for (Dim dim : kDims)
      if (ArrayRef<Piece> pieces =
              accesses[use.getOperandNumber()].getPieces(dim);
          !pieces.empty() && pieces.back().axis == axis)
        if (int64_t extent = chooseExtent(accesses, dim, pieces.back(), size);
            extent != size)
          return extent;
  }
  return size;
}

Error WorkloadBuilder::chooseLayout(unsigned index) {
  const rt::ArgumentInfo &argument = info.arguments[index];
  auto getGiven = [&](const auto &flags, StringRef attribute) {
    std::optional<SmallVector<int64_t>> given;
    if (auto found = flags.find(index); found != flags.end())
      given = found->second;
    else if (auto array =
                 function.getArgAttrOfType<DenseI64ArrayAttr>(index, attribute))
      given.emplace(array.asArrayRef());
    return given;
  };
  auto sizes = getGiven(options.shapes, "splitk.shape");
  auto strides = getGiven(options.strides, "splitk.strides");
  auto input = function.getArgAttrOfType<ElementsAttr>(index, "splitk.input");
  if (!sizes && input && !input.getShapedType().getShape().empty())
    sizes.emplace(input.getShapedType().getShape());
  for (const auto &given : {sizes, strides})
    if (given && given->size() != argument.sizes.size())
      return makeError("argument {0} has {1} dimensions, but {2} were given",
                       index, argument.sizes.size(), given->size());

  BufferLayout &layout = layouts.emplace_back();
  layout.type = argument.type;
  for (auto [axis, size] : llvm::enumerate(argument.sizes))
    layout.sizes.push_back(size.isLiteral()
                               ? size.getLiteral()
                               : chooseExtent(function.getArgument(index), axis,
                                              options.dynamicSize));
  layout.sizes = sizes.value_or(layout.sizes);
  if (llvm::any_of(layout.sizes, [](int64_t size) { return size < 0; }))
    return makeError("argument {0} has a negative size", index);
  chooseOpenStrides(argument, layout);
  layout.strides = strides.value_or(layout.strides);
  if (llvm::is_contained(layout.strides, rt::invalidValue))
    return makeError("a stride of argument {0} overflows", index);

  layout.offset = argument.offset;
  auto reachBack = static_cast<int64_t>(layout.getReachBack());
  auto type = dyn_cast<MemRefType>(function.getArgument(index).getType());
  if (type && ShapedType::isDynamic(type.getStridesAndOffset().second))
    // An address cannot point into the middle of a byte.
    layout.offset = llvm::alignToPowerOf2(options.offset + reachBack,
                                          argument.type->bits < 8 ? 2 : 1);
  if (layout.offset < reachBack)
    return makeError("the negative strides of argument {0} need an offset of "
                     "{1}, but its type has {2}",
                     index, reachBack, layout.offset);
  return Error::success();
}

/// A buffer is no better aligned than the function says.
uint64_t WorkloadBuilder::getSkew(unsigned index) {
  auto stated = function.getArgAttrOfType<IntegerAttr>(
      index, SplitKDialect::AlignmentAttrHelper::getNameStr());
  if (!stated || !info.arguments[index].isBuffer)
    return 0;
  return std::max(stated.getValue().getLimitedValue(kMaxAccessBytes),
                  layouts[index].type->getBytes(1)) %
         kMaxAccessBytes;
}

static int64_t getLongestSize(const BufferLayout &layout) {
  return layout.sizes.empty() ? 1 : *llvm::max_element(layout.sizes);
}

/// Only an argument's dynamic sizes are known for sure.
int64_t WorkloadBuilder::getSize(Value shaped, unsigned axis) const {
  auto argument = dyn_cast<BlockArgument>(shaped);
  return argument && argument.getOwner()->isEntryBlock() &&
                 argument.getOwner()->getParentOp() == function
             ? layouts[argument.getArgNumber()].sizes[axis]
             : options.dynamicSize;
}

int64_t WorkloadBuilder::getSize(Operation *product, Dim dim) const {
  SmallVector<Access> accesses =
      cast<IndexedOpInterface>(product).getAccesses();
  int64_t size = getStaticSize(accesses, dim);
  if (ShapedType::isStatic(size))
    return size;
  const Piece &last = accesses.back().getPieces(dim).back();
  return last.divisor * getSize(accesses.back().getValue(), last.axis);
}

uint64_t WorkloadBuilder::drawNumber(const rt::ScalarType &type,
                                     const BufferLayout &layout,
                                     uint64_t random) const {
  if (type.name == "f4E2M1FN")
    return random % 16;
  if (type.name == "f8E8M0FNU")
    return rt::encode(type, 1) - random % exponentChoices;
  bool isWhole = integers || !type.isFloat();
  double most = range;
  if (most == 0 && !type.isFloat())
    most = type.bits < 8 ? 7 : 127;
  else if (most == 0)
    // A sum along the longest axis then has a deviation of about one, where
    // activations are not flat.
    most = std::sqrt(3.0) * std::pow(getLongestSize(layout), -0.25);
  double least = type.kind == rt::ScalarType::Kind::Unsigned ? 0 : -most;
  double unit = std::ldexp(random >> 11, -53);
  double value = isWhole ? std::floor(least + unit * (most - least + 1))
                         : least + unit * (most - least);
  // A scale of zero would hide everything else.
  return rt::encode(type, layout.sizes.empty() && value == 0 ? 1 : value);
}

uint64_t WorkloadBuilder::drawField(unsigned index, uint64_t random) const {
  const Meaning &meaning = meanings[index];
  const BufferLayout &layout = layouts[index];
  if (meaning.kind == Kind::Codes)
    return random;
  if (meaning.kind == Kind::Range)
    return meaning.least + random % (meaning.most - meaning.least + 1);
  return drawNumber(meaning.real ? *getScalarType(meaning.real) : *layout.type,
                    layout, random);
}

SmallVector<uint64_t> WorkloadBuilder::getChoices(unsigned index) const {
  unsigned bits = layouts[index].type->bits;
  unsigned fieldBits = std::min(meanings[index].fieldBits, bits);
  SmallVector<uint64_t> choices(4096);
  uint64_t state = options.seed;
  for (uint64_t &choice : choices)
    for (unsigned shift = 0; shift < bits; shift += fieldBits)
      choice |= (drawField(index, rt::nextRandom(state)) &
                 llvm::maskTrailingOnes<uint64_t>(fieldBits))
                << shift;
  return choices;
}

/// Gives each row one of the groups, of which a quarter get none.
void WorkloadBuilder::route(unsigned index, HostBuffer &buffer) const {
  Operation *product = meanings[index].product;
  int64_t groups = getSize(product, Dim::Batch);
  uint64_t state = options.seed + index;
  SmallVector<int64_t> open = llvm::to_vector(llvm::seq(groups));
  llvm::shuffle(open.begin(), open.end(),
                [&] { return rt::nextRandom(state); });
  open.truncate(groups - (groups + 1) / 4);
  auto draw = [&] { return open[rt::nextRandom(state) % open.size()]; };
  if (getGrouping(product) == Grouping::Indices)
    return buffer.getLayout().forEachPosition(
        [&](int64_t position) { buffer.store(position, draw()); });

  SmallVector<int64_t> counts(groups);
  for (int64_t rows = getSize(product, Dim::M); rows > 0; --rows)
    ++counts[draw()];
  int64_t group = 0, end = 0;
  buffer.getLayout().forEachPosition([&](int64_t position) {
    end += counts[group++ % groups];
    buffer.store(position, end);
  });
}

/// Adds what the groups without rows hold, if argument `index` is the groups.
void WorkloadBuilder::countIdleBytes(unsigned index) {
  Operation *product = meanings[index].product;
  const HostBuffer &buffer = workload.arguments[index];
  int64_t groups = getSize(product, Dim::Batch), group = 0, end = 0;
  llvm::SmallSet<int64_t, 8> busy;
  buffer.getLayout().forEachPosition([&](int64_t position) {
    int64_t entry = llvm::SignExtend64(buffer.load(position),
                                       buffer.getLayout().type->bits);
    int64_t own = getGrouping(product) == Grouping::Indices ? entry
                  : entry > end                             ? group
                                                            : -1;
    if (own >= 0 && own < groups)
      busy.insert(own);
    end = std::max(end, entry);
    ++group;
  });
  for (const Access &access : cast<IndexedOpInterface>(product).getAccesses()) {
    auto argument = dyn_cast<BlockArgument>(access.getValue());
    if (argument && argument.getOwner() == &function.front() &&
        argument.hasOneUse() && argument.getArgNumber() != index &&
        access.uses(Dim::Batch))
      workload.idleBytes += layouts[argument.getArgNumber()].getBytes() /
                            groups * (groups - busy.size());
  }
}

/// Of the values that an argument has, or would get.
Bound WorkloadBuilder::getBound(unsigned index) {
  const Meaning &meaning = meanings[index];
  const rt::ScalarType *type = layouts[index].type;
  if (auto given = options.scalars.find(index); given != options.scalars.end())
    return Bound::of(rt::decode(*type, rt::encode(*type, given->second)));
  if (Attribute input = function.getArgAttr(index, "splitk.input"))
    return Bound::of(input);
  if (meaning.kind == Kind::Groups || type->name == "index")
    return Bound::any();
  if (meaning.real)
    type = getScalarType(meaning.real);
  Bound all;
  for (uint64_t choice : getChoices(index))
    all = all.join(Bound::of(rt::decode(
        *type, choice & llvm::maskTrailingOnes<uint64_t>(type->bits))));
  all.fields = meaning.real;
  return all;
}

bool WorkloadBuilder::isExactOnIntegers(const Numerics &numerics,
                                        int64_t depth) {
  if (!numerics.isExactOnIntegers(range))
    return false;
  auto isPlain = [&](BlockArgument argument) {
    Kind kind = meanings[argument.getArgNumber()].kind;
    return (kind == Kind::Numbers || kind == Kind::Groups) &&
           !isCode(getElementTypeOrSelf(argument));
  };
  if (!numerics.hasRegions() && llvm::all_of(function.getArguments(), isPlain))
    return true;
  return areSumsExact(
      function,
      llvm::map_to_vector(llvm::seq(function.getNumArguments()),
                          [&](unsigned index) { return getBound(index); }),
      static_cast<double>(depth));
}

Error WorkloadBuilder::copyInput(unsigned index, Attribute input,
                                 HostBuffer &buffer) {
  const BufferLayout &layout = buffer.getLayout();
  if (isa<FloatAttr, IntegerAttr>(input))
    input = DenseElementsAttr::get(
        RankedTensorType::get({}, cast<TypedAttr>(input).getType()), input);
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(input);
  if (!dense || getScalarType(dense.getElementType()) != layout.type ||
      (!dense.isSplat() &&
       dense.getType().getShape() != ArrayRef(layout.sizes)))
    return makeError("the splitk.input of argument {0} must be one {1}, or "
                     "dense elements of its shape",
                     index, layout.type->name);
  auto getBits = [&](int64_t ordinal) {
    APInt value = layout.type->isFloat()
                      ? dense.getValues<APFloat>()[ordinal].bitcastToAPInt()
                      : dense.getValues<APInt>()[ordinal];
    double real = rt::decode(*layout.type, value.getZExtValue());
    givenIntegers &= layout.sizes.empty() ||
                     meanings[index].kind != Kind::Numbers ||
                     (real == std::trunc(real) && std::abs(real) <= range);
    return value.getZExtValue();
  };
  int64_t next = 0;
  if (dense.isSplat())
    buffer.fillRandomly(getBits(0), options.seed);
  else
    layout.forEachPosition(
        [&](int64_t position) { buffer.store(position, getBits(next++)); });
  return Error::success();
}

Expected<HostBuffer> WorkloadBuilder::generate(unsigned index) {
  const rt::ScalarType &type = *layouts[index].type;
  bool isScalar = !info.arguments[index].isBuffer;
  Expected<HostBuffer> buffer = HostBuffer::create(layouts[index]);
  if (!buffer)
    return buffer;
  Attribute input = function.getArgAttr(index, "splitk.input");
  if (auto given = options.scalars.find(index);
      given != options.scalars.end()) {
    if (!isScalar)
      return makeError("argument {0} is not a scalar", index);
    uint64_t bits = rt::encode(type, given->second);
    if (!type.isFloat() && rt::decode(type, bits) != given->second)
      return makeError(
          "argument {0} is an {1}, which cannot be {2}", index, type.name,
          rt::formatElement(*rt::ScalarType::lookup("f64"),
                            llvm::bit_cast<uint64_t>(given->second)));
    buffer->store(0, bits);
  } else if (input) {
    if (Error error = copyInput(index, input, *buffer))
      return error;
  } else if (isScalar && type.name == "index") {
    const Meaning &meaning = meanings[index];
    buffer->store(
        0, meaning.kind == Kind::Range
               ? std::clamp(options.dynamicSize, meaning.least, meaning.most)
               : options.dynamicSize);
  } else if (meanings[index].kind == Kind::Groups) {
    route(index, *buffer);
  } else {
    uint64_t seed = options.seed;
    buffer->fillRandomly(getChoices(index),
                         rt::nextRandom(seed) + index * 0x1234567);
  }
  return buffer;
}

/// Finds the results' shapes, and refuses a workload that is too large.
Error WorkloadBuilder::evaluate(ArrayRef<uint64_t> scalars) {
  SmallVector<rt::Argument> arguments;
  for (auto [layout, argument, scalar] :
       llvm::zip_equal(layouts, info.arguments, scalars))
    arguments.push_back({argument.isBuffer ? layout.getOffsetBytes() : scalar,
                         layout.sizes, layout.strides});
  rt::Evaluation evaluation(info);
  if (Error error = evaluation.evaluate(arguments))
    return error;
  for (const rt::ResultInfo &result : info.results)
    workload.results.push_back(
        BufferLayout::getRowMajor(*result.type, evaluation.get(result.sizes)));

  uint64_t bytes = evaluation.getWorkspaceSize().getTotal();
  for (const BufferLayout &layout :
       llvm::concat<const BufferLayout>(layouts, workload.results))
    // An axis of stride zero takes no memory, but it does take time.
    bytes = llvm::SaturatingAdd(
        bytes, std::max(layout.getBytes(), layout.getNumElements() / 2));
  if (bytes > options.memoryLimit)
    return makeError("the buffers take {0} MiB, but the limit is {1} MiB; "
                     "raise it with --memory-limit",
                     llvm::divideCeil(bytes, 1 << 20),
                     options.memoryLimit >> 20);
  return Error::success();
}

bool WorkloadBuilder::isHandPicked() {
  bool isAnyGiven = false, isAnyMadeUp = false;
  for (auto [index, argument] : llvm::enumerate(workload.arguments)) {
    if (!options.scalars.contains(index) &&
        !function.getArgAttr(index, "splitk.input")) {
      isAnyMadeUp |= !info.arguments[index].written;
      continue;
    }
    if (rt::Census census(argument); census.infinite || census.nans)
      return true;
    isAnyGiven = true;
  }
  return !isAnyMadeUp && (isAnyGiven || info.arguments.empty());
}

Expected<Workload> WorkloadBuilder::build() {
  unsigned count = info.arguments.size();
  for (unsigned index :
       llvm::concat<const unsigned>(llvm::make_first_range(options.shapes),
                                    llvm::make_first_range(options.strides),
                                    llvm::make_first_range(options.scalars)))
    if (index >= count)
      return makeError("there is no argument {0}", index);
  int64_t depth = 1;
  for (unsigned index = 0; index < count; ++index) {
    if (Error error = chooseLayout(index))
      return error;
    depth = std::max(depth, getLongestSize(layouts.back()));
    workload.skews.push_back(getSkew(index));
  }

  for (BlockArgument argument : function.getArguments())
    meanings.push_back(Meaning::find(argument, [&](Value table, unsigned axis) {
      return getSize(table, axis);
    }));

  Numerics numerics(function, depth);
  range = options.range ? options.range : 2;
  if (!options.range && !isExactOnIntegers(numerics, depth))
    range = 1;
  bool exact = isExactOnIntegers(numerics, depth);
  integers = options.inputs == InputKind::Integers ||
             (options.inputs == InputKind::Auto && exact);
  range = integers ? range : options.range;

  // Sizes may depend on scalars, and no buffer is made before the sizes pass.
  SmallVector<uint64_t> scalars(count);
  workload.arguments.resize(count);
  for (bool buffers : {false, true}) {
    for (unsigned index = 0; index < count; ++index) {
      if (info.arguments[index].isBuffer != buffers)
        continue;
      if (Error error = generate(index).moveInto(workload.arguments[index]))
        return error;
      if (!buffers)
        scalars[index] = workload.arguments[index].load(0);
    }
    if (!buffers)
      if (Error error = evaluate(scalars))
        return error;
  }
  if (!numerics.isAlwaysExact() && !(integers && exact && givenIntegers))
    workload.tolerance = numerics.getTolerance();
  for (auto [index, meaning] : llvm::enumerate(meanings))
    if (meaning.kind == Kind::Groups)
      countIdleBytes(index);
  workload.isHandPicked = isHandPicked();
  return std::move(workload);
}

Expected<Workload> Workload::create(func::FuncOp function,
                                    const rt::FunctionInfo &info,
                                    const WorkloadOptions &options) {
  return WorkloadBuilder(function, info, options).build();
}
