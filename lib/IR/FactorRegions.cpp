//===- FactorRegions.cpp - Regions ahead of the epilogue ------------------===//

#include "RegionSyntax.h"
#include "Verification.h"
#include "splitk/IR/Limits.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

StringRef splitk::getName(FactorRegion region) {
  static constexpr StringLiteral kNames[] = {"decode_a", "decode_b", "fold"};
  return kNames[llvm::to_underlying(region)];
}

ArrayRef<Dim> splitk::getDims(FactorRegion region) {
  using enum Dim;
  static constexpr Dim kA[] = {Batch, M, K}, kB[] = {Batch, N, K},
                       kFold[] = {Batch, M, N, K};
  return std::array<ArrayRef<Dim>, 3>{kA, kB,
                                      kFold}[llvm::to_underlying(region)];
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Block *ProductOpInterface::getBody(FactorRegion region) {
  MutableArrayRef<Region> regions = getFactorRegions();
  size_t index = llvm::to_underlying(region);
  return index < regions.size() && !regions[index].empty()
             ? &regions[index].front()
             : nullptr;
}

static unsigned countInputs(Block *body) {
  return body ? body->getNumArguments() - 1 : 0;
}

SmallVector<unsigned> ProductOpInterface::getOwnOperands(unsigned sum) {
  unsigned count = countInputs(getBody(FactorRegion::DecodeB)) +
                   countInputs(getBody(FactorRegion::Fold));
  unsigned first = 2 + getGrouping().has_value() +
                   countInputs(getBody(FactorRegion::DecodeA)) +
                   sum * (count + 1);
  SmallVector<unsigned> operands = {sum ? first - 1 : 1};
  llvm::append_range(operands, llvm::seq(first, first + count));
  return operands;
}

SmallVector<unsigned> ProductOpInterface::getOperandsOf(FactorRegion region,
                                                        unsigned sum) {
  unsigned count = countInputs(getBody(region));
  SmallVector<unsigned> operands = {0};
  if (region == FactorRegion::DecodeA) {
    unsigned first = 2 + getGrouping().has_value();
    llvm::append_range(operands, llvm::seq(first, first + count));
    return operands;
  }
  operands = getOwnOperands(sum);
  return llvm::to_vector(region == FactorRegion::Fold
                             ? ArrayRef(operands).take_back(count)
                             : ArrayRef(operands).take_front(count + 1));
}

unsigned ProductOpInterface::getNumFactorOperands() {
  return getOperandsOf(FactorRegion::DecodeA).size() +
         getGrouping().has_value() + getSums() * getOwnOperands(0).size();
}

SmallVector<OperandRole> ProductOpInterface::getFactorRoles() {
  SmallVector<OperandRole> roles = {{"A", {Dim::M, Dim::K}, {Dim::Batch}},
                                    {"B", {Dim::K, Dim::N}, {Dim::Batch}}};
  if (std::optional<Grouping> grouping = getGrouping()) {
    roles.front() = {"A", {Dim::M, Dim::K}, {}, /*shared=*/{Dim::M}};
    roles.push_back(getGroupsRole(*grouping));
  }
  roles.resize(getNumFactorOperands());
  for (FactorRegion region : kFactorRegions) {
    Block *body = getBody(region);
    if (!body)
      continue;
    for (auto [operand, argument] : llvm::zip_equal(
             getOperandsOf(region),
             body->getArguments().drop_front(region == FactorRegion::Fold))) {
      OperandRole &role = roles[operand];
      if (unsigned number = argument.getArgNumber())
        role.name = (getName(region) + " input " + Twine(number - 1)).str();
      role.required.clear();
      role.optional = role.shared = llvm::to_vector<4>(getDims(region));
      role.isTable = isa<TableType>(argument.getType());
    }
  }
  if (getSums() > 1)
    for (auto [first, second] :
         llvm::zip_equal(getOwnOperands(0), getOwnOperands(1))) {
      roles[second] = roles[first];
      roles[second].name.insert(0, "the second ");
    }
  return roles;
}

//===----------------------------------------------------------------------===//
// Verification
//===----------------------------------------------------------------------===//

LogicalResult splitk::verifyFactorOperands(ProductOpInterface op,
                                           size_t others) {
  size_t regions = op.getFactorRegions().size();
  if (regions && regions != kFactorRegions.size())
    return op->emitOpError() << "needs no or " << kFactorRegions.size()
                             << " regions for its factors, got " << regions;
  for (FactorRegion region : kFactorRegions)
    if (Block *body = op.getBody(region); body && !body->getNumArguments())
      return op->emitOpError() << getName(region) << " needs an argument";
  if (op.getPeriod().has_value() != (op.getBody(FactorRegion::Fold) != nullptr))
    return op->emitOpError() << "needs both a fold and a period, or neither";
  size_t needed = op.getNumFactorOperands() + others;
  size_t given = op.getIndexedOperands().size();
  if (given < needed || (given > needed && !isa<GemmOp>(op)))
    return op->emitOpError()
           << "needs " << needed << " operands for its factors, groups, "
           << "regions and output, got " << given;
  return success();
}

static LogicalResult verifyInner(Operation &inner, FactorRegion region,
                                 function_ref<Type(BlockArgument)> getSource) {
  if (auto index = dyn_cast<IndexOp>(inner)) {
    if (!llvm::is_contained(getDims(region), index.getDim()))
      return index.emitOpError()
             << "cannot take " << stringifyDim(index.getDim()) << " in "
             << getName(region);
    return success();
  }
  if (auto lookup = dyn_cast<LookupOp>(inner)) {
    auto source =
        cast<ShapedType>(getSource(cast<BlockArgument>(lookup.getTable())));
    if (std::ssize(lookup.getIndices()) != source.getRank())
      return lookup.emitOpError()
             << "needs " << source.getRank() << " indices for " << source
             << ", got " << lookup.getIndices().size();
    return success();
  }
  if (isa<RowReduceOp>(inner) && region == FactorRegion::DecodeA)
    return success();
  if (!isEpilogueOp(&inner))
    return inner.emitOpError()
           << "cannot stand in " << getName(region)
           << ", which takes scalar arith and math ops, splitk.index and "
              "splitk.lookup";
  return success();
}

static LogicalResult verifyRegion(ProductOpInterface op, FactorRegion region,
                                  Block &body) {
  StringRef name = getName(region);
  SmallVector<unsigned> operands = op.getOperandsOf(region);
  size_t first = body.getNumArguments() - operands.size();
  auto getSource = [&](BlockArgument argument) {
    return op.getIndexedOperands()[operands[argument.getArgNumber() - first]]
        .getType();
  };
  if (first && failed(verifyAccumulator(op, body.getArgument(0).getType())))
    return failure();
  for (BlockArgument argument : body.getArguments().drop_front(first)) {
    Type element = getElementTypeOrSelf(getSource(argument));
    if (argument.getType() != element &&
        argument.getType() != TableType::get(op->getContext(), element))
      return op->emitOpError()
             << name << " argument " << argument.getArgNumber() << " must be "
             << element << " or a table of it, got " << argument.getType();
  }

  auto yield = body.empty() ? YieldOp() : dyn_cast<YieldOp>(body.back());
  if (!yield || !yield.getValue())
    return op->emitOpError()
           << name << " must end in a splitk.yield of a value";
  Type result = yield.getValue().getType();
  if (first && result != op.getAccumulatorType())
    return yield.emitOpError()
           << "must yield " << op.getAccumulatorType() << ", got " << result;
  if (!isStorable(result) || result.getIntOrFloatBitWidth() < 8)
    return yield.emitOpError()
           << "must yield an operand's type of 8 bits or more, got " << result;

  if (operands.size() > kMaxEpilogueInputs ||
      body.getOperations().size() > kMaxEpilogueOps)
    return op->emitOpError()
           << name << " has " << operands.size() << " inputs and "
           << body.getOperations().size() << " ops, above the limits of "
           << kMaxEpilogueInputs << " and " << kMaxEpilogueOps;
  return success(llvm::all_of(body.without_terminator(), [&](Operation &inner) {
    return succeeded(verifyInner(inner, region, getSource));
  }));
}

static LogicalResult verifySecondSum(ProductOpInterface op) {
  OperandRange operands = op.getIndexedOperands();
  SmallVector<AffineMap> maps = op.getFullMaps();
  auto describe = [&](unsigned operand) {
    Type type = operands[operand].getType();
    auto shaped = dyn_cast<ShapedType>(type);
    return std::tuple(getElementTypeOrSelf(type), maps[operand],
                      shaped ? shaped.getShape() : ArrayRef<int64_t>());
  };
  for (auto [first, second] :
       llvm::zip_equal(op.getOwnOperands(0), op.getOwnOperands(1)))
    if (describe(first) != describe(second))
      return op->emitOpError()
             << op.getRoles()[second].name << " (" << operands[second].getType()
             << ") must have the shape, element type and map of the first ("
             << operands[first].getType() << ")";
  return success();
}

LogicalResult splitk::verifyFactorRegions(ProductOpInterface op) {
  if (op.getSums() > 1 && failed(verifySecondSum(op)))
    return failure();
  for (FactorRegion region : kFactorRegions)
    if (Block *body = op.getBody(region);
        body && failed(verifyRegion(op, region, *body)))
      return failure();
  if (bitEnumContainsAny(op.getFlags(), GemmFlags::ShuffledB) &&
      op.getBody(FactorRegion::DecodeB))
    return op->emitOpError() << "cannot have both shuffled_b and decode_b";
  return success();
}

//===----------------------------------------------------------------------===//
// Row reductions
//===----------------------------------------------------------------------===//

LogicalResult RowReduceOp::verify() {
  using enum arith::AtomicRMWKind;
  auto product = dyn_cast<ProductOpInterface>((*this)->getParentOp());
  if (!product || product.getBody(FactorRegion::DecodeA) != (*this)->getBlock())
    return emitOpError() << "must stand in a decode_a";
  if (!llvm::is_contained({addf, maximumf, minimumf, maxnumf, minnumf},
                          getKind()))
    return emitOpError()
           << "takes addf, maximumf, minimumf, maxnumf or minnumf, got "
           << stringifyAtomicRMWKind(getKind());
  return success();
}

Value RowReduceOp::createIdentity(OpBuilder &builder) {
  return arith::getIdentityValue(getKind(), getType(), builder, getLoc());
}

Value RowReduceOp::createCombination(OpBuilder &builder, Value x, Value y) {
  return arith::getReductionOp(getKind(), builder, getLoc(), x, y);
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

ParseResult
splitk::parseFactorRegions(OpAsmParser &parser,
                           SmallVectorImpl<std::unique_ptr<Region>> &regions) {
  for (FactorRegion region : kFactorRegions) {
    regions.push_back(std::make_unique<Region>());
    if (succeeded(parser.parseOptionalKeyword(getName(region))) &&
        parseClosedRegion(parser, *regions.back()))
      return failure();
  }
  // Some upstream passes refuse an op with several regions.
  if (llvm::all_of(regions, [](auto &region) { return region->empty(); }))
    regions.clear();
  return success();
}

void splitk::printFactorRegions(OpAsmPrinter &printer, Operation *op,
                                MutableArrayRef<Region> regions) {
  for (auto [kind, region] : llvm::zip(kFactorRegions, regions)) {
    if (region.empty())
      continue;
    printer << ' ' << getName(kind) << ' ';
    printClosedRegion(printer, op, region);
  }
}
