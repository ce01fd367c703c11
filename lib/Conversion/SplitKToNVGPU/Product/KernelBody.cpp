//===- KernelBody.cpp - The parts that a plan calls for -------------------===//

#include "Block/Combine/Combine.h"
#include "splitk/Builder/KernelBuilder.h"
#include "splitk/Conversion/KernelsToNVVM/Passes.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/Limits.h"
#include "splitk/IR/PipelineOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class KernelBody {
public:
  KernelBody(const ImplicitLocOpBuilder &b, const PlannedOp &planned,
             ValueRange arguments, Value firstBlock)
      : planned(planned), op(planned.op), problem(planned.problem), b(b),
        firstBlock(firstBlock),
        operands(arguments.take_front(op->getNumOperands())),
        extras(arguments.drop_front(op->getNumOperands())),
        maps(op.getFullMaps()) {
    for (auto [operand, map, role] :
         llvm::zip_equal(operands, maps, op.getRoles()))
      accesses.push_back(*Access::get(operand, map, role));
  }

  void build();

private:
  Value viewShared(int64_t offset, int64_t bytes);
  void buildSharedMemory(const Tiling &tiling);
  void letNextKernelStart(Overlap now);
  Value buildSchedule();
  Value buildSum(Value item);
  Value gatherRuns(Value tile);
  void buildProduct(Value item);
  void buildReduction(Value item);
  void buildEpilogue(Value item, Value tile);

  const PlannedOp &planned;
  IndexedOpInterface op;
  const Problem &problem;
  ImplicitLocOpBuilder b;
  Value firstBlock;
  /// The extras are the tensor maps, until the ring takes them, and then the
  /// combine's buffers.
  ValueRange operands, extras;
  SmallVector<AffineMap> maps;
  SmallVector<Access> accesses;
  Value shared, ring, buffer, barrier, scratch, reductions, routing;
};
} // namespace

Value KernelBody::viewShared(int64_t offset, int64_t bytes) {
  auto getType = [&](int64_t count) {
    return getSharedMemoryType(count, b.getI8Type());
  };
  if (!shared)
    shared =
        gpu::DynamicSharedMemoryOp::create(b, getType(ShapedType::kDynamic));
  return memref::ViewOp::create(b, getType(bytes), shared,
                                arith::ConstantIndexOp::create(b, offset),
                                ValueRange());
}

void KernelBody::buildSharedMemory(const Tiling &tiling) {
  SharedMemoryMap map = tiling.getSharedMemory();
  auto view = [&](int64_t offset, int64_t bytes) {
    return bytes ? viewShared(offset, bytes) : Value();
  };
  scratch = view(map.combineOffset, map.reductionOffset - map.combineOffset);
  reductions =
      view(map.reductionOffset, map.routingOffset - map.reductionOffset);
  routing = view(map.routingOffset, map.totalBytes - map.routingOffset);
  buffer = view(map.exchangeOffset, map.exchangeBytes);
  ValueRange tensorMaps = extras.take_front(
      llvm::count_if(extras.getTypes(), llvm::IsaPred<TensorMapType>));
  extras = extras.drop_front(tensorMaps.size());
  ring = RingOp::create(
      b, tiling.getRingType(accesses, tiling.getSumLayout(), tiling.hasHeads()),
      viewShared(0, map.ringBytes), tensorMaps);
  // The exchange sets up here, when the ring is done with the cluster's
  // barrier.
  barrier = view(map.barrierOffset, map.combineOffset - map.barrierOffset);
}

void KernelBody::letNextKernelStart(Overlap now) {
  if (planned.getOverlap() == now)
    NVVM::GriddepcontrolOp::create(b,
                                   NVVM::GridDepActionKind::launch_dependents);
}

/// Leaves the builder in the schedule's body, and returns the work item.
Value KernelBody::buildSchedule() {
  SmallVector<Value> sizes;
  for (Dim dim : {Dim::Batch, Dim::M, Dim::N, Dim::K})
    sizes.push_back(getValueOrCreateConstantIndexOp(
        b, b.getLoc(), createSize(b, b.getLoc(), accesses, dim)));

  Plan plan = planned.plan.value_or(Plan());
  auto shifts = [&](Dim dim) {
    return planned.plan && Tiling(problem, plan).shiftsLastTile(dim);
  };
  auto schedule = ScheduleOp::create(
      b, sizes[0], sizes[1], sizes[2], sizes[3], planned.getTile(),
      planned.getPartitions(), plan.schedule.slicing, plan.schedule.order,
      plan.schedule.swizzle, /*grouping=*/nullptr,
      problem.grouping ? operands[planned.plan ? 2 : 1] : Value(), routing,
      firstBlock, plan.schedule.multicastM, plan.schedule.multicastN,
      plan.schedule.blocks && !plan.isStreamK(), shifts(Dim::M),
      shifts(Dim::N));
  schedule.setGrouping(problem.grouping);
  Block *body = b.createBlock(&schedule.getRegion(), {},
                              b.getType<WorkItemType>(), b.getLoc());
  b.setInsertionPoint(YieldOp::create(b));
  return body->getArgument(0);
}

/// One slice's sum, added across the warps and the cluster.
Value KernelBody::buildSum(Value item) {
  const Plan &plan = *planned.plan;
  Tiling tiling(problem, plan);
  Type sum = problem.arithmetic.sum;
  auto product = cast<ProductOpInterface>(*op);
  size_t count = product.getNumFactorOperands();
  auto tile = MainLoopOp::create(
      b, TileType::get(sum, tiling.getSumLayout().repeat(problem.sums)), item,
      operands.take_front(count), ring, reductions,
      b.getAffineMapArrayAttr(ArrayRef(maps).take_front(count)),
      problem.arithmetic.flags, plan.getAttr(b.getContext()),
      /*period=*/nullptr, /*grouping=*/nullptr, problem.sums,
      product.getFactorRegions().size());
  tile.setPeriod(product.getPeriod());
  tile.setGrouping(problem.grouping);
  IRMapping mapping;
  for (auto [from, to] :
       llvm::zip(product.getFactorRegions(), tile.getFactorRegions()))
    from.cloneInto(&to, mapping);
  letNextKernelStart(Overlap::Late);
  if (!tiling.needsExchange())
    return tile;
  return ExchangeOp::create(
      b, TileType::get(sum, tiling.getExchangedLayout().repeat(problem.sums)),
      tile, buffer, barrier, tiling.getSharedMemory().exchangeReusesStages());
}

/// Moves the elements of each store into one thread.
Value KernelBody::gatherRuns(Value tile) {
  uint32_t unit = getUnit(problem.getOutputDim());
  LinearMap run = LinearMap::strided(planned.widths.back(), unit);
  uint32_t along = unit == kRow ? kRowBits : kColumnBits;
  for (uint32_t step : run.getBases()) {
    TileLayout layout =
        cast<TileType>(tile.getType()).getLayout().getFirstOf(problem.sums);
    std::optional<uint32_t> lane = layout.lanes.solve(step);
    if (!lane)
      continue;
    // The lanes get the nearest neighbours that are left, to fill a sector.
    LinearMap spare = layout.registers.without(run.getOutputBits());
    uint32_t given = *llvm::min_element(spare.getBases(), [&](auto x, auto y) {
      return std::pair(!(x & along), x) < std::pair(!(y & along), y);
    });
    tile = ShuffleOp::create(b, tile,
                             llvm::Log2_32(*layout.registers.solve(given)),
                             llvm::Log2_32(*lane));
  }
  return tile;
}

void KernelBody::buildProduct(Value item) {
  const Plan &plan = *planned.plan;
  auto sum = [&](Value slice) { return buildSum(slice); };
  Value tile =
      createCombineBuilder(plan)->build(b, {plan, item, sum, extras, scratch});
  buildEpilogue(item, gatherRuns(tile));
}

void KernelBody::buildReduction(Value item) {
  const ReducePlan &plan = *planned.reducePlan;
  TileLayout layout = TileLayout::deal(
      LinearMap::strided(plan.columns, kColumn) +
          LinearMap::strided(plan.rows, kRow),
      llvm::Log2_64(plan.width), llvm::Log2_64(plan.getThreads() / kLanes));
  if (problem.getOutputDim() == Dim::M)
    layout = layout.transpose();
  auto reduce = cast<ReduceOp>(*op);
  auto sum = SumPartialsOp::create(
      b, TileType::get(problem.arithmetic.sum, layout), item, operands[0],
      b.getAffineMapArrayAttr(maps.front()), reduce.getInitialAttr(),
      planned.widths.front(), plan.partitionsPerStage);
  IRMapping mapping;
  reduce.getCombiner().cloneInto(&sum.getCombiner(), mapping);
  letNextKernelStart(Overlap::Late);
  buildEpilogue(item, sum);
}

void KernelBody::buildEpilogue(Value item, Value tile) {
  size_t firstInput = getFirstEpilogueInput(op);
  auto epilogue = EpilogueOp::create(
      b, item, tile, operands.drop_front(firstInput).drop_back(),
      operands.back(),
      b.getAffineMapArrayAttr(ArrayRef(maps).drop_front(firstInput)),
      ArrayRef(planned.widths).drop_front(firstInput), /*tile=*/nullptr);
  if (planned.plan && isUnevenExtent(planned.plan->block.n))
    epilogue.setTile(planned.getTile());
  IRMapping mapping;
  getEpilogue(op).cloneInto(&epilogue.getRegion(), mapping);
}

void KernelBody::build() {
  letNextKernelStart(Overlap::Early);
  if (!planned.plan) {
    if (problem.grouping)
      routing = viewShared(0, planned.getSharedBytes());
    return buildReduction(buildSchedule());
  }
  buildSharedMemory(Tiling(problem, *planned.plan));
  buildProduct(buildSchedule());
}

/// A name that helps in a profile, such as `gemm_16x4096x14336`. It has the N
/// of each sibling and each sum.
static std::string getKernelName(ArrayRef<Share> shares) {
  auto print = [](int64_t size) {
    return ShapedType::isDynamic(size) ? "D" : std::to_string(size);
  };
  SmallVector<std::string> columns;
  for (const Share &share : shares)
    columns.append(share.planned.problem.sums, print(share.planned.problem.n));
  const PlannedOp &first = shares.front().planned;
  return llvm::formatv(
      "{0}_{1}x{2}x{3}", first.op->getName().stripDialect(),
      print(first.problem.m), llvm::join(columns, "_"),
      print(first.problem.getSize(first.plan ? Dim::K : Dim::Slice)));
}

/// The main loop works out from the kernel's arguments how wide the copies of a
/// region's inputs are, and which may be early. Returns the operands that are.
static SmallVector<unsigned> describeArguments(const PlannedOp &planned,
                                               gpu::GPUFuncOp kernel,
                                               unsigned first) {
  SmallVector<unsigned> early;
  if (!planned.plan)
    return early;
  Builder b(kernel);
  for (const OperandTile &tile :
       Tiling(planned.problem, *planned.plan).getStagedTiles()) {
    Value value = planned.accesses[tile.operand].getValue();
    unsigned argument = first + tile.operand;
    if (int64_t bytes = getBufferAlignment(value);
        !tile.isFactor && bytes < kMaxAccessBytes)
      kernel.setArgAttr(argument,
                        SplitKDialect::AlignmentAttrHelper::getNameStr(),
                        b.getI64IntegerAttr(bytes));
    if (planned.plan->pipeline.constantB && tile.dim == Dim::N &&
        (tile.isFactor || isConstantInput(value))) {
      kernel.setArgAttr(argument,
                        SplitKDialect::ConstantAttrHelper::getNameStr(),
                        b.getUnitAttr());
      early.push_back(argument);
    }
  }
  return early;
}

/// Tells the emulator which LLVM parameters point into memory that may be read
/// before the previous kernel has finished. Each is the second of a descriptor.
static void markConstants(gpu::GPUFuncOp kernel, ArrayRef<unsigned> arguments) {
  SmallVector<std::string> parameters;
  for (unsigned argument : arguments) {
    unsigned index = 1;
    for (Type type : kernel.getArgumentTypes().take_front(argument))
      index += getNumParameters(type);
    parameters.push_back(std::to_string(index));
  }
  Builder b(kernel);
  if (!parameters.empty())
    kernel->setAttr("passthrough", b.getArrayAttr(b.getStrArrayAttr(
                                       {"splitk-constant-parameter",
                                        llvm::join(parameters, ",")})));
}

OwningOpRef<gpu::GPUFuncOp> splitk::buildKernel(ArrayRef<Share> shares) {
  const PlannedOp &first = shares.front().planned;
  ImplicitLocOpBuilder b(first.op->getLoc(), first.op->getContext());
  SmallVector<Type> parameters;
  for (const Share &share : shares)
    llvm::append_range(parameters, ValueRange(share.operands).getTypes());
  parameters.append(shares.size() - 1, b.getIndexType());
  auto kernel = gpu::GPUFuncOp::create(b, getKernelName(shares),
                                       b.getFunctionType(parameters, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  KernelShape shape = first.getKernelShape();
  kernel.setKnownBlockSize(ArrayRef<int32_t>{int32_t(shape.threads), 1, 1});
  if (shape.getClusterBlocks() > 1)
    kernel.setKnownClusterSize(
        ArrayRef<int32_t>{int32_t(shape.getClusterBlocks()), 1, 1});
  if (shape.clusterTiles > 1)
    kernel->setAttr(SplitKDialect::ClusterTilesAttrHelper::getNameStr(),
                    b.getI64IntegerAttr(shape.clusterTiles));
  if (first.getOverlap() != Overlap::None)
    kernel->setAttr(SplitKDialect::OverlapAttrHelper::getNameStr(),
                    b.getUnitAttr());
  // Or ptxas may spill, to leave registers for blocks that have no room anyway.
  if (2 * first.getSharedBytes() > first.getChip().sharedBytes)
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(1));

  b.setInsertionPointToStart(&kernel.front());
  b.setInsertionPoint(gpu::ReturnOp::create(b));
  ValueRange arguments = kernel.getArguments();
  ValueRange ends = arguments.take_back(shares.size() - 1);
  SmallVector<unsigned> constants;
  unsigned taken = 0;
  for (auto [index, share] : llvm::enumerate(shares)) {
    ImplicitLocOpBuilder own = b;
    if (index < ends.size()) {
      Int block(b, gpu::BlockIdOp::create(b, gpu::Dimension::x));
      auto branch = scf::IfOp::create(b, block < Int(b, ends[index]),
                                      /*withElseRegion=*/true);
      own.setInsertionPointToStart(branch.thenBlock());
      b.setInsertionPointToStart(branch.elseBlock());
    }
    own.setLoc(share.planned.op->getLoc());
    constants.append(describeArguments(share.planned, kernel, taken));
    KernelBody(own, share.planned,
               arguments.slice(taken, share.operands.size()),
               index ? ends[index - 1] : Value())
        .build();
    taken += share.operands.size();
  }
  markConstants(kernel, constants);
  return kernel;
}
