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
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
class KernelBody {
public:
  KernelBody(const PlannedOp &planned, gpu::GPUFuncOp kernel)
      : planned(planned), op(planned.op), problem(planned.problem),
        b(ImplicitLocOpBuilder::atBlockEnd(op.getLoc(), &kernel.front())),
        operands(kernel.getArguments().take_front(op->getNumOperands())),
        extras(kernel.getArguments().drop_front(op->getNumOperands())),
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
  void buildProduct(Value item);
  void buildReduction(Value item);
  void buildEpilogue(Value item, Value tile);

  const PlannedOp &planned;
  IndexedOpInterface op;
  const Problem &problem;
  ImplicitLocOpBuilder b;
  /// The extras are the tensor maps, until the ring takes them, and then the
  /// combine's buffers.
  ValueRange operands, extras;
  SmallVector<AffineMap> maps;
  SmallVector<Access> accesses;
  Value shared, ring, buffer, barrier, scratch, routing;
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
  barrier = view(map.barrierOffset, map.combineOffset - map.barrierOffset);
  scratch = view(map.combineOffset, map.routingOffset - map.combineOffset);
  routing = view(map.routingOffset, map.totalBytes - map.routingOffset);
  buffer = view(map.exchangeOffset, map.exchangeBytes);
  ValueRange tensorMaps = extras.take_front(
      llvm::count_if(extras.getTypes(), llvm::IsaPred<TensorMapType>));
  extras = extras.drop_front(tensorMaps.size());
  ring = RingOp::create(b, tiling.getRingType(accesses, tiling.getSumLayout()),
                        viewShared(0, map.ringBytes), tensorMaps);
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
  auto schedule = ScheduleOp::create(
      b, sizes[0], sizes[1], sizes[2], sizes[3], planned.getTile(),
      planned.getPartitions(), plan.schedule.slicing, plan.schedule.order,
      plan.schedule.swizzle, /*grouping=*/nullptr,
      problem.grouping ? operands[planned.plan ? 2 : 1] : Value(), routing);
  schedule.setGrouping(problem.grouping);
  gpu::ReturnOp::create(b);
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
      b, TileType::get(sum, tiling.getSumLayout()), item,
      operands.take_front(count), ring,
      b.getAffineMapArrayAttr(ArrayRef(maps).take_front(count)),
      problem.arithmetic.flags, plan.getAttr(b.getContext()),
      /*period=*/nullptr, /*grouping=*/nullptr,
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
  return ExchangeOp::create(b, TileType::get(sum, tiling.getExchangedLayout()),
                            tile, buffer, barrier,
                            tiling.getSharedMemory().exchangeReusesStages());
}

void KernelBody::buildProduct(Value item) {
  const Plan &plan = *planned.plan;
  auto sum = [&](Value slice) { return buildSum(slice); };
  Value tile =
      createCombineBuilder(plan)->build(b, {plan, item, sum, extras, scratch});
  buildEpilogue(item, tile);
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
      ArrayRef(planned.widths).drop_front(firstInput));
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

/// A name that helps in a profile, such as `gemm_16x4096x14336`.
static std::string getKernelName(const PlannedOp &planned) {
  std::string name = planned.op->getName().stripDialect().str();
  StringRef separator = "_";
  for (Dim dim : {Dim::M, Dim::N, planned.plan ? Dim::K : Dim::Slice}) {
    int64_t size = planned.problem.getSize(dim);
    name += std::exchange(separator, "x");
    name += ShapedType::isDynamic(size) ? "D" : std::to_string(size);
  }
  return name;
}

/// Tells the emulator which LLVM parameter points into B, which may then be
/// read before the previous kernel has finished. It is the second of B's
/// descriptor.
static void markConstantB(gpu::GPUFuncOp kernel) {
  Builder b(kernel.getContext());
  unsigned index = getNumParameters(kernel.getArgumentTypes().front()) + 1;
  kernel->setAttr("passthrough",
                  b.getArrayAttr(b.getStrArrayAttr(
                      {"splitk-constant-parameter", std::to_string(index)})));
}

/// No field of the plan says how wide the copies of a region's inputs are. The
/// main loop works that out again, from the kernel's arguments.
static void copyAlignments(const PlannedOp &planned, gpu::GPUFuncOp kernel) {
  for (const SideInput &side : planned.problem.sides) {
    int64_t bytes =
        getBufferAlignment(planned.accesses[side.operand].getValue());
    if (bytes < kMaxAccessBytes)
      kernel.setArgAttr(side.operand,
                        SplitKDialect::AlignmentAttrHelper::getNameStr(),
                        Builder(kernel).getI64IntegerAttr(bytes));
  }
}

OwningOpRef<gpu::GPUFuncOp> splitk::buildKernel(const PlannedOp &planned,
                                                TypeRange parameters) {
  ImplicitLocOpBuilder b(planned.op->getLoc(), planned.op->getContext());
  auto kernel = gpu::GPUFuncOp::create(b, getKernelName(planned),
                                       b.getFunctionType(parameters, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  KernelShape shape = planned.getKernelShape();
  kernel.setKnownBlockSize(ArrayRef<int32_t>{int32_t(shape.threads), 1, 1});
  if (shape.clusterSize > 1)
    kernel.setKnownClusterSize(
        ArrayRef<int32_t>{int32_t(shape.clusterSize), 1, 1});
  if (planned.getOverlap() != Overlap::None)
    kernel->setAttr(SplitKDialect::OverlapAttrHelper::getNameStr(),
                    b.getUnitAttr());
  if (planned.plan && planned.plan->pipeline.constantB)
    markConstantB(kernel);
  // Or ptxas may spill, to leave registers for blocks that have no room anyway.
  if (2 * planned.getSharedBytes() > planned.getChip().sharedBytes)
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(1));
  copyAlignments(planned, kernel);
  KernelBody(planned, kernel).build();
  return kernel;
}
