//===- HostReader.cpp - Reads a manifest off host functions ---------------===//

#include "HostReader.h"

#include "ArgumentUses.h"

#include "splitk/Compiler/Elements.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::splitk;
using rt::Expr;
using rt::Opcode;

/// Refuses a value that no expression or view can stand for.
static LogicalResult checkType(Value value) {
  Type type = value.getType();
  auto buffer = dyn_cast<MemRefType>(type);
  if (isa<TensorMapType>(type) && isa<OpResult>(value))
    return success();
  if (buffer && !isInGlobalMemory(buffer))
    return emitError(value.getLoc()) << "a compiled function's buffers must be "
                                        "in global memory, but this is "
                                     << type;
  if (buffer ? buffer.isStrided() && getScalarType(buffer.getElementType())
             : getScalarType(type) != nullptr)
    return success();
  return emitError(value.getLoc())
         << "a compiled function holds only scalars and strided buffers of "
            "the usual integer and float types, but this is "
         << type;
}

FailureOr<rt::FunctionInfo> HostReader::read(func::FuncOp op,
                                             func::FuncOp original) {
  if (!op.getBody().hasOneBlock())
    return op.emitOpError("must have one block in order to be compiled");
  function.name = op.getName();
  for (BlockArgument argument : op.getArguments())
    if (failed(checkType(argument)) || failed(readArgument(argument)))
      return failure();
  for (auto [info, argument] :
       llvm::zip(function.arguments, original.getArguments())) {
    info.written = mayBeWritten(argument);
    info.optional = info.isBuffer && mayBeNull(argument);
    valueArguments.push_back(isReadAsTensor(argument));
  }

  // The first reading finds each allocation's size and lifetime, and the second
  // knows its address.
  if (failed(readBody(op)))
    return failure();
  function.ticketBytes = getMostOfAllRounds(
      placeAllocations(allocations, scopeParents, Opcode::Tickets, exprs));
  function.scratchBytes = getMostOfAllRounds(
      placeAllocations(allocations, scopeParents, Opcode::Scratch, exprs));
  isPlaced = true;
  callerBuffers = rt::getCallerBuffers(function, exprs);
  history.writes.resize(callerBuffers.size());
  function.results.clear();
  function.requirements.clear();
  function.launches.clear();
  if (failed(readBody(op)))
    return failure();
  for (auto [separation, needed] :
       llvm::zip_equal(function.separations, history.separations))
    separation.guard = needed;
  function.removeUnusedSteps();
  return std::move(function);
}

LogicalResult HostReader::readBody(func::FuncOp op) {
  nextAllocation = nextVariable = 0;
  scopeParents = {0};
  if (op.walk([](scf::ForOp) {
          return WalkResult::interrupt();
        }).wasInterrupted())
    isInRound = exprs.negate(addVariable().value);
  return readBlock(op.front());
}

LogicalResult HostReader::readArgument(BlockArgument argument) {
  int64_t index = argument.getArgNumber();
  rt::ArgumentInfo &info = function.arguments.emplace_back();
  auto type = dyn_cast<MemRefType>(argument.getType());
  if (!type) {
    info.type = getScalarType(argument.getType());
    scalars[argument] = exprs.create(Opcode::Scalar, index);
    return success();
  }

  info.type = getScalarType(type.getElementType());
  info.isBuffer = true;
  auto [strides, offset] = type.getStridesAndOffset();
  auto fixedOr = [&](int64_t value, Opcode opcode, int64_t dim) {
    return ShapedType::isStatic(value) ? value
                                       : exprs.create(opcode, index, dim);
  };
  for (int64_t dim = 0; dim < type.getRank(); ++dim) {
    info.sizes.push_back(fixedOr(type.getDimSize(dim), Opcode::Size, dim));
    info.strides.push_back(fixedOr(strides[dim], Opcode::Stride, dim));
  }
  if (type.getLayout().isIdentity())
    info.strides = exprs.getRowMajorStrides(info.sizes);
  if (ShapedType::isStatic(offset) && offset < 0)
    return emitError(argument.getLoc())
           << "a buffer's offset must not be negative, but is " << offset;
  info.offset = ShapedType::isStatic(offset) ? offset : 0;

  // Callers pass the first element's address. A dynamic offset is how far that
  // is from an aligned one, so that a guard on the offset sees a misalignment.
  Expr address = exprs.create(Opcode::Address, index);
  Expr skipped =
      exprs.create(Opcode::Div, exprs.mul(info.offset, info.type->bits), 8);
  Expr elements = info.offset;
  if (ShapedType::isDynamic(offset)) {
    skipped = exprs.create(Opcode::And, address, rt::bufferAlignment - 1);
    elements =
        exprs.create(Opcode::Div, exprs.mul(skipped, 8), info.type->bits);
  }
  Expr base = exprs.create(Opcode::Sub, address, skipped);
  views[argument] = {base,         elements, info.sizes,
                     info.strides, {},       {argument.getArgNumber()}};
  return success();
}

LogicalResult HostReader::readBlock(Block &block) {
  for (Operation &op : block) {
    for (Value result : op.getResults())
      if (failed(checkType(result)))
        return failure();
    if (failed(readOp(&op)))
      return failure();
  }
  return success();
}

LogicalResult HostReader::readOp(Operation *op) {
  if (std::optional<Expr> value = readArithmetic(op)) {
    scalars[op->getResult(0)] = *value;
    return success();
  }
  if (readViewOp(op))
    return success();
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::IfOp branch) { return readIf(branch); })
      .Case([&](scf::ForOp loop) { return readFor(loop); })
      .Case([](affine::AffineForOp loop) {
        return loop.emitOpError("launches kernels, so it must be an scf.for; "
                                "run lower-affine first");
      })
      .Case([&](gpu::LaunchFuncOp launch) { return readLaunch(launch); })
      .Case([&](func::ReturnOp exit) { return readReturn(exit); })
      .Case([&](TensorMapOp map) { return readTensorMap(map); })
      .Case([&](memref::GetGlobalOp global) { return readGlobal(global); })
      .Case([&](memref::AllocOp alloc) {
        return allocate(alloc, alloc.getDynamicSizes(), Opcode::Scratch);
      })
      .Case([&](TicketsOp tickets) {
        return allocate(tickets, tickets.getCount(), Opcode::Tickets);
      })
      .Case([&](cf::AssertOp assertion) {
        require(get(assertion.getArg()), assertion.getMsg());
        return success();
      })
      .Case<memref::DeallocOp, scf::YieldOp>([](auto) { return success(); })
      .Default([](Operation *other) {
        return other->emitOpError(
            "cannot run on the host: outside its kernels, a compiled function "
            "holds only integer arithmetic, views, allocations, assertions, "
            "scf.if, scf.for and launches");
      });
}

void HostReader::require(Expr condition, const Twine &message) {
  condition = exprs.select(getRunning(), condition, 1);
  if (condition != 1)
    function.requirements.push_back({condition, message.str()});
}

LogicalResult HostReader::readIf(scf::IfOp op) {
  Expr condition = get(op.getCondition());
  History other = history;
  Expr otherIsInRound = isInRound;
  for (auto [region, taken] :
       {std::pair(&op.getThenRegion(), condition),
        std::pair(&op.getElseRegion(), exprs.negate(condition))}) {
    llvm::SaveAndRestore inner(guard, exprs.select(guard, taken, 0));
    if (!region->empty() && failed(readBlock(region->front())))
      return failure();
    if (region == &op.getThenRegion()) {
      std::swap(other, history);
      std::swap(otherIsInRound, isInRound);
    }
  }
  isInRound = exprs.select(condition, otherIsInRound, isInRound);
  mergeHistory(condition, std::move(other));

  for (OpResult result : op.getResults()) {
    Value a = op.thenYield().getOperand(result.getResultNumber());
    Value b = op.elseYield().getOperand(result.getResultNumber());
    if (isa<TensorMapType>(result.getType()))
      return op.emitOpError("cannot choose between tensor maps");
    if (isa<MemRefType>(result.getType()))
      views[result] = choose(condition, getView(a), getView(b));
    else
      scalars[result] = exprs.select(condition, get(a), get(b));
  }
  return success();
}

LogicalResult HostReader::allocate(Value buffer, ValueRange dynamicSizes,
                                   Opcode part) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.getLayout().isIdentity())
    return emitError(buffer.getLoc())
           << "an allocation must have the identity layout, but is " << type;
  View view;
  auto next = dynamicSizes.begin();
  for (int64_t size : type.getShape())
    view.sizes.push_back(ShapedType::isStatic(size) ? size : get(*next++));
  view.strides = exprs.getRowMajorStrides(view.sizes);
  Expr bytes = getBytes(view.sizes, *getScalarType(type.getElementType()));
  for (Expr size : view.sizes)
    if (!function.is(size, Opcode::Size))
      require(exprs.lt(-1, size), "a buffer's size would be negative");

  if (nextAllocation == allocations.size()) {
    Allocation &allocation = allocations.emplace_back();
    allocation.part = part;
    allocation.scope = scope;
    allocation.bytes = exprs.select(guard, bytes, 0);
  }
  view.base = allocations[nextAllocation].address;
  view.allocations = {nextAllocation++};
  views[buffer] = std::move(view);
  return success();
}

LogicalResult HostReader::readGlobal(memref::GetGlobalOp op) {
  auto global = state.symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
      op, op.getNameAttr());
  MemRefType type = op.getType();
  ElementsAttr contents = global.getConstantInitValue();
  if (!contents || !type.getLayout().isIdentity())
    return op.emitOpError("must read a constant with the identity layout; pass "
                          "any other buffer as an argument");
  std::vector<std::string> &constants = state.manifest.constants;
  auto [entry, isNew] =
      state.constantIndices.try_emplace(global, constants.size());
  if (isNew) {
    FailureOr<std::string> bytes =
        packElements(contents, state.constantBytes, global.getLoc());
    if (failed(bytes))
      return failure();
    state.constantBytes += bytes->size();
    constants.push_back(std::move(*bytes));
  }
  SmallVector<Expr> sizes(type.getShape());
  views[op] = {exprs.create(Opcode::Constant, entry->second),
               0,
               sizes,
               exprs.getRowMajorStrides(sizes),
               {}};
  return success();
}

LogicalResult HostReader::readTensorMap(TensorMapOp op) {
  View view = getView(op.getSource());
  const rt::ScalarType &type =
      *getScalarType(op.getSource().getType().getElementType());
  if (type.bits < 8)
    return op.emitOpError("needs elements of at least a byte");
  rt::TensorMapInfo map;
  map.elementBytes = type.bits / 8;
  // An empty operand may be null, which a map's address may not.
  constexpr int64_t kLeastAddress = 16;
  map.base = exprs.add(view.base, exprs.mul(view.offset, map.elementBytes));
  map.base = exprs.select(exprs.eq(map.base, 0), kLeastAddress, map.base);
  map.swizzleBytes = op.getSwizzle();
  require(exprs.eq(view.strides.back(), 1),
          "TMA needs a buffer whose last axis is contiguous");
  for (size_t dim = view.sizes.size(); dim-- > 0;) {
    // The driver refuses an empty map, and a kernel loads nothing from one.
    map.sizes.push_back(exprs.create(Opcode::Max, view.sizes[dim], 1));
    map.box.push_back(op.getBox()[dim]);
    if (dim + 1 == view.sizes.size())
      continue;
    // It also checks the stride of an axis of size one, which may be anything.
    Expr stride = exprs.mul(view.strides[dim], map.elementBytes);
    Expr units =
        exprs.create(Opcode::CeilDiv, exprs.create(Opcode::Max, stride, 1), 16);
    map.strideBytes.push_back(exprs.select(exprs.lt(view.sizes[dim], 2),
                                           exprs.mul(units, 16), stride));
  }
  tensorMaps[op] = std::move(map);
  // A launch that takes the map keeps its source alive.
  views[op] = std::move(view);
  return success();
}

LogicalResult HostReader::readLaunch(gpu::LaunchFuncOp op) {
  if (op.getAsyncToken() || op.getAsyncObject())
    return op.emitOpError("must not be async: the caller passes the stream");
  rt::LaunchInfo launch;
  launch.guard = getRunning();
  launch.kernel = op.getKernelName().str();
  launch.overlap = op->hasAttr("splitk.overlap");
  launch.grid = {get(op.getGridSizeX()), get(op.getGridSizeY()),
                 get(op.getGridSizeZ())};

  struct Setting {
    StringRef name;
    Value value;
    int64_t least, most;
    uint32_t &field;
  };
  uint32_t one = 1;
  for (const Setting &setting : std::initializer_list<Setting>{
           {"block x", op.getBlockSizeX(), 1, 1024, launch.block[0]},
           {"block y", op.getBlockSizeY(), 1, 1024, launch.block[1]},
           {"block z", op.getBlockSizeZ(), 1, 64, launch.block[2]},
           {"cluster x", op.getClusterSizeX(), 1, rt::largestClusterSize,
            launch.clusterSize},
           {"cluster y", op.getClusterSizeY(), 1, 1, one},
           {"cluster z", op.getClusterSizeZ(), 1, 1, one},
           {"shared memory", op.getDynamicSharedMemorySize(), 0, INT32_MAX,
            launch.sharedBytes}}) {
    if (!setting.value)
      continue;
    Expr size = get(setting.value);
    if (!size.isLiteral() || size.getLiteral() < setting.least ||
        size.getLiteral() > setting.most)
      return op.emitOpError()
             << "must have a constant " << setting.name << " size from "
             << setting.least << " to " << setting.most;
    setting.field = size.getLiteral();
  }

  size_t position = function.launches.size();
  for (Value operand : op.getKernelOperands()) {
    View view = getView(operand);
    for (size_t index : view.allocations) {
      auto &lifetime = allocations[index].lifetime;
      lifetime = {lifetime ? lifetime->first : position, position};
    }
    auto &parameters = launch.parameters;
    if (isa<TensorMapType>(operand.getType())) {
      parameters.emplace_back(tensorMaps.lookup(operand));
    } else if (isa<MemRefType>(operand.getType())) {
      parameters.insert(parameters.end(), {view.base, view.base, view.offset});
      llvm::append_range(parameters, view.sizes);
      llvm::append_range(parameters, view.strides);
    } else {
      parameters.emplace_back(get(operand));
    }
  }
  auto kernel = state.symbols.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      op, op.getKernel());
  if (kernel && kernel.getNumArguments() != launch.parameters.size())
    return op.emitOpError()
           << "passes " << launch.parameters.size()
           << " parameters once memrefs are expanded, but the kernel takes "
           << kernel.getNumArguments();
  if (failed(readAccesses(op, launch)))
    return failure();
  if (guard != 0)
    function.launches.push_back(std::move(launch));
  return success();
}

LogicalResult HostReader::readReturn(func::ReturnOp op) {
  for (auto [index, value] : llvm::enumerate(op.getOperands())) {
    auto type = dyn_cast<MemRefType>(value.getType());
    View view = getView(value);
    auto result = static_cast<int64_t>(index);
    Allocation *allocation = view.allocations.size() == 1
                                 ? &allocations[view.allocations[0]]
                                 : nullptr;
    if (!type || !allocation || allocation->part != Opcode::Scratch ||
        allocation->result.value_or(result) != result)
      return op.emitOpError()
             << "must return buffers that the function allocates, each once, "
                "but result "
             << index << " is not one";
    allocation->result = result;

    const rt::ScalarType *element = getScalarType(type.getElementType());
    Expr isWhole = exprs.select(
        exprs.eq(view.offset, 0),
        exprs.eq(getBytes(view.sizes, *element), allocation->bytes), 0);
    for (auto [size, stride, wanted] : llvm::zip_equal(
             view.sizes, view.strides, exprs.getRowMajorStrides(view.sizes)))
      isWhole = exprs.select(
          isWhole, exprs.select(exprs.lt(size, 2), 1, exprs.eq(stride, wanted)),
          0);
    std::string message = llvm::formatv(
        "result {0} must be a whole allocation in row-major order", index);
    if (isWhole == 0)
      return op.emitOpError(message);
    require(isWhole, message);
    function.results.push_back({element, view.sizes});
  }
  return success();
}
