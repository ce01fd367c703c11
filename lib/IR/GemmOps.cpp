//===- GemmOps.cpp - Whole products ---------------------------------------===//

#include "splitk/IR/GemmOps.h"

#include "RegionSyntax.h"
#include "Verification.h"
#include "splitk/IR/Legality.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

#define GET_OP_CLASSES
#include "splitk/IR/GemmOps.cpp.inc"

void SplitKDialect::registerGemmOps() {
  addOperations<
#define GET_OP_LIST
#include "splitk/IR/GemmOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Indexing maps and roles
//===----------------------------------------------------------------------===//

static constexpr Dim kProductDims[] = {Dim::Batch, Dim::M, Dim::N, Dim::K};
static constexpr Dim kOutputDims[] = {Dim::Batch, Dim::M, Dim::N};

static int64_t getRank(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type ? type.getRank() : 0;
}

static SmallVector<AffineExpr> getExprs(ArrayRef<Dim> dims,
                                        MLIRContext *context) {
  return llvm::map_to_vector(dims,
                             [&](Dim dim) { return getExpr(dim, context); });
}

/// Indexes `value` by the last of `dims`: as many as its rank, and at least
/// `least`.
static AffineMap getTrailingMap(Value value, ArrayRef<Dim> dims,
                                int64_t least) {
  dims = dims.take_back(std::max(getRank(value), least));
  return AffineMap::get(kDims.size(), 0, getExprs(dims, value.getContext()),
                        value.getContext());
}

static AffineMap getPartialsMap(Value partials) {
  if (getRank(partials) > 3)
    return getTrailingMap(partials, {Dim::Slice, Dim::Batch, Dim::M, Dim::N},
                          4);
  return getTrailingMap(partials, {Dim::Slice, Dim::M, Dim::N}, 3);
}

static SmallVector<AffineMap> getDefaultFactorMaps(Value a, Value b) {
  return {getTrailingMap(a, {Dim::Batch, Dim::M, Dim::K}, 2),
          getTrailingMap(b, {Dim::Batch, Dim::K, Dim::N}, 2)};
}

static SmallVector<AffineMap> getDefaultEpilogueMaps(ValueRange inputs,
                                                     Value output) {
  SmallVector<AffineMap> maps;
  for (Value input : inputs) {
    AffineMap map = getTrailingMap(input, kOutputDims, 0);
    SmallVector<AffineExpr> results(map.getResults());
    if (auto type = dyn_cast<ShapedType>(input.getType()))
      for (auto [result, extent] : llvm::zip(results, type.getShape()))
        if (extent == 1)
          result = getAffineConstantExpr(0, input.getContext());
    maps.push_back(
        AffineMap::get(kDims.size(), 0, results, input.getContext()));
  }
  maps.push_back(getTrailingMap(output, kOutputDims, 2));
  return maps;
}

/// Widens maps from `domain`, with or without its batch, to all dimensions.
static SmallVector<AffineMap> widenMaps(ArrayAttr maps, ArrayRef<Dim> domain) {
  SmallVector<AffineMap> widened;
  for (AffineMap map : maps.getAsValueRange<AffineMapAttr>())
    widened.push_back(map.replaceDimsAndSymbols(
        getExprs(domain.take_back(map.getNumDims()), map.getContext()), {},
        kDims.size(), 0));
  return widened;
}

static LogicalResult verifyMaps(Operation *op, ArrayAttr maps, size_t count,
                                ArrayRef<Dim> domain, bool hasDefaults) {
  if (!maps && !hasDefaults)
    return op->emitOpError() << "needs indexing_maps for its groups and for "
                                "what its factors' regions read";
  if (!maps)
    return success();
  if (maps.size() != count)
    return op->emitOpError()
           << "needs " << count << " indexing maps, got " << maps.size();
  unsigned dims = cast<AffineMapAttr>(maps[0]).getValue().getNumDims();
  for (AffineMap map : maps.getAsValueRange<AffineMapAttr>())
    if (map.getNumSymbols() || map.getNumDims() != dims ||
        (dims != domain.size() && dims != domain.size() - 1))
      return op->emitOpError()
             << "needs maps without symbols, all from " << domain.size() - 1
             << " dimensions or, with a batch, all from " << domain.size()
             << "; got " << AffineMapAttr::get(map);
  return success();
}

SmallVector<AffineMap> GemmOp::getFullMaps() {
  if (ArrayAttr maps = getIndexingMapsAttr())
    return widenMaps(maps, kProductDims);
  SmallVector<AffineMap> maps = getDefaultFactorMaps(getA(), getB());
  maps.append(getSums() - 1, maps.back());
  maps.append(getDefaultEpilogueMaps(getInputs().drop_front(getSums() - 1),
                                     getOutput()));
  return maps;
}

SmallVector<AffineMap> PartialGemmOp::getFullMaps() {
  ArrayAttr given = getIndexingMapsAttr();
  SmallVector<AffineMap> maps = given ? widenMaps(given, kProductDims)
                                      : getDefaultFactorMaps(getA(), getB());
  maps.push_back(getPartialsMap(getOutput()));
  return maps;
}

SmallVector<AffineMap> ReduceOp::getFullMaps() {
  ArrayAttr given = getIndexingMapsAttr();
  SmallVector<AffineMap> maps = {getPartialsMap(getPartials())};
  maps.append(given ? widenMaps(given, kOutputDims)
                    : getDefaultEpilogueMaps(getInputs(), getOutput()));
  return maps;
}

SmallVector<OperandRole> GemmOp::getRoles() {
  SmallVector<OperandRole> roles = ProductOpInterface(*this).getFactorRoles();
  roles.append(getEpilogueRoles(getNumOperands() - roles.size() - 1,
                                getGrouping().has_value()));
  return roles;
}

SmallVector<OperandRole> PartialGemmOp::getRoles() {
  SmallVector<OperandRole> roles = ProductOpInterface(*this).getFactorRoles();
  roles.push_back(getPartialsRole(getGrouping().has_value()));
  return roles;
}

SmallVector<OperandRole> ReduceOp::getRoles() {
  std::optional<Grouping> grouping = getGrouping();
  SmallVector<OperandRole> roles = {getPartialsRole(grouping.has_value())};
  if (grouping)
    roles.push_back(getGroupsRole(*grouping));
  roles.append(getEpilogueRoles(getNumOperands() - roles.size() - 1,
                                grouping.has_value()));
  return roles;
}

unsigned splitk::getFirstEpilogueInput(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return 1 + reduce.getGrouping().has_value();
  return cast<ProductOpInterface>(op).getNumFactorOperands();
}

Region &splitk::getEpilogue(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? reduce.getEpilogue() : op->getRegion(0);
}

Block::BlockArgListType splitk::getEpilogueInputs(Operation *op) {
  // A `splitk.epilogue` has an item and a tile ahead of its inputs.
  unsigned first = isProduct(op) ? getFirstEpilogueInput(op) : 2;
  return getEpilogue(op).getArguments().take_back(op->getNumOperands() - first -
                                                  1);
}

std::optional<Grouping> splitk::getGrouping(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce ? reduce.getGrouping()
                : cast<ProductOpInterface>(op).getGrouping();
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

static LogicalResult verifyStorage(DestinationStyleOpInterface op) {
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return op->emitOpError()
           << "needs all tensors or all memrefs, got " << op->getOperandTypes();
  return success();
}

/// Upstream's bufferization gives such types to arguments by default.
static bool hidesItsStrides(MemRefType type) {
  return type.getRank() > 1 && type.isStrided() &&
         llvm::all_of(type.getStridesAndOffset().first, ShapedType::isDynamic);
}

static LogicalResult verifyPlan(Operation *op, PlanAttr plan) {
  Violation violation = checkPlan(Problem::get(op), plan);
  if (!violation)
    return success();
  InFlightDiagnostic error = op->emitOpError()
                             << "has an illegal plan: " << *violation;
  for (Type type : op->getOperandTypes())
    if (auto buffer = dyn_cast<MemRefType>(type);
        buffer && hidesItsStrides(buffer))
      return error << "; no stride of " << type
                   << " is known. If bufferization made that of a tensor, give "
                      "one-shot-bufferize "
                      "function-boundary-type-conversion=identity-layout-map, "
                      "or run splitk-plan after it";
  return error;
}

static LogicalResult verifyEpilogue(Operation *op, StringRef name,
                                    size_t sums) {
  OperandRange operands = op->getOperands();
  return verifyScalarRegion(
      op, getEpilogue(op), name,
      operands.drop_front(getFirstEpilogueInput(op)).drop_back().getTypes(),
      operands.back().getType(), sums);
}

template <typename OpTy>
static LogicalResult verifyProduct(OpTy op, size_t maps, StringRef lastRegion) {
  return success(
      succeeded(verifyStorage(op)) &&
      succeeded(verifyFactorOperands(op, /*others=*/1)) &&
      succeeded(verifyMaps(op, op.getIndexingMapsAttr(), maps, kProductDims,
                           getFirstEpilogueInput(op) == 1 + op.getSums())) &&
      succeeded(verifyAccesses(op)) &&
      succeeded(verifyEpilogue(op, lastRegion, op.getSums())) &&
      succeeded(verifyFactors(op)) &&
      succeeded(verifyPlan(op, op.getPlanAttr())));
}

LogicalResult GemmOp::verifyRegions() {
  return verifyProduct(*this, getNumOperands(), "epilogue");
}

LogicalResult PartialGemmOp::verifyRegions() {
  return verifyProduct(*this, getNumOperands() - 1, "conversion");
}

LogicalResult ReduceOp::verifyRegions() {
  if (getGrouping() && getInputs().empty())
    return emitOpError() << "needs an input for its groups";
  return success(
      succeeded(verifyStorage(*this)) &&
      succeeded(verifyMaps(*this, getIndexingMapsAttr(), getNumOperands() - 1,
                           kOutputDims, !getGrouping())) &&
      succeeded(verifyAccesses(*this)) &&
      succeeded(verifyGroups(*this, getGrouping(), 1)) &&
      succeeded(verifyEpilogue(*this, "epilogue", /*sums=*/1)) &&
      succeeded(verifyCombiner(
          *this, getCombiner(), "combiner", getInitialAttr(),
          getElementTypeOrSelf(getPartials()), getAccumulatorType())) &&
      succeeded(verifyPlan(*this, getPlanAttr())));
}

//===----------------------------------------------------------------------===//
// Interfaces
//===----------------------------------------------------------------------===//

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

static void getBufferEffects(DestinationStyleOpInterface op, Effects &effects) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (op.isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}

void GemmOp::getEffects(Effects &effects) { getBufferEffects(*this, effects); }
void PartialGemmOp::getEffects(Effects &effects) {
  getBufferEffects(*this, effects);
}
void ReduceOp::getEffects(Effects &effects) {
  getBufferEffects(*this, effects);
}

static LogicalResult reifyOutput(OpBuilder &builder, Value output,
                                 ReifiedRankedShapedTypeDims &shapes) {
  if (isa<TensorType>(output.getType()))
    shapes.push_back(tensor::getMixedSizes(builder, output.getLoc(), output));
  return success();
}

LogicalResult GemmOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifyOutput(builder, getOutput(), shapes);
}
LogicalResult
PartialGemmOp::reifyResultShapes(OpBuilder &builder,
                                 ReifiedRankedShapedTypeDims &shapes) {
  return reifyOutput(builder, getOutput(), shapes);
}
LogicalResult ReduceOp::reifyResultShapes(OpBuilder &builder,
                                          ReifiedRankedShapedTypeDims &shapes) {
  return reifyOutput(builder, getOutput(), shapes);
}

Type GemmOp::getAccumulatorType() {
  return getEpilogue().getArgument(0).getType();
}
Type PartialGemmOp::getAccumulatorType() {
  return getConversion().getArgument(0).getType();
}
Type ReduceOp::getAccumulatorType() {
  return getEpilogue().getArgument(0).getType();
}
