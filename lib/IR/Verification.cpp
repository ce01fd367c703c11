//===- Verification.cpp - Checks that ops on several levels share ---------===//

#include "Verification.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

OperandRole splitk::getGroupsRole(Grouping grouping) {
  return {"the " + stringifyGrouping(grouping).str(),
          {grouping == Grouping::Offsets ? Dim::Batch : Dim::M},
          {}};
}

SmallVector<OperandRole> splitk::getEpilogueRoles(size_t inputs,
                                                  bool isGrouped) {
  SmallVector<OperandRole> roles;
  for (size_t index = 0; index < inputs; ++index)
    roles.push_back({"epilogue input " + std::to_string(index),
                     {},
                     {Dim::Batch, Dim::M, Dim::N}});
  roles.push_back({"the output", {Dim::M, Dim::N}, {}});
  if (!isGrouped)
    roles.back().required.push_back(Dim::Batch);
  return roles;
}

OperandRole splitk::getPartialsRole(bool isGrouped) {
  OperandRole role = {"the partial sums", {Dim::Slice, Dim::M, Dim::N}, {}};
  if (!isGrouped)
    role.required.push_back(Dim::Batch);
  return role;
}

LogicalResult splitk::verifyGroups(IndexedOpInterface op,
                                   std::optional<Grouping> grouping,
                                   unsigned operand) {
  if (!grouping)
    return success();
  SmallVector<Access> accesses = op.getAccesses();
  Type type = accesses[operand].getValue().getType();
  auto row = dyn_cast<ShapedType>(type);
  if (!row || row.getRank() != 1 ||
      !(row.getElementType().isInteger(32) ||
        row.getElementType().isInteger(64)))
    return op->emitOpError() << "needs " << stringifyGrouping(*grouping)
                             << " of i32 or i64 along one axis, got " << type;
  int64_t groups = getStaticSize(accesses, Dim::Batch);
  if (groups < 1 || groups > kMaxGroups)
    return op->emitOpError()
           << "needs a static number of groups from 1 to " << kMaxGroups
           << ", got "
           << (ShapedType::isDynamic(groups) ? "?" : std::to_string(groups));
  return success();
}

bool splitk::isInGlobalMemory(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : nullptr;
  if (auto number = dyn_cast_or_null<IntegerAttr>(space))
    return number.getValue().isOne();
  return !space || space == gpu::AddressSpaceAttr::get(
                                type.getContext(), gpu::AddressSpace::Global);
}

LogicalResult splitk::verifyAccesses(IndexedOpInterface op) {
  SmallVector<OperandRole> roles = op.getRoles();
  OperandRange operands = op.getIndexedOperands();
  auto complain = [&](size_t index) {
    return op->emitOpError()
           << roles[index].name << " (" << operands[index].getType() << ") ";
  };

  SmallVector<Access> accesses;
  for (auto [index, map] : llvm::enumerate(op.getFullMaps())) {
    if (!isStorable(getElementTypeOrSelf(operands[index])))
      return complain(index) << "must hold f16, bf16, f32, f64, f8E4M3FN, "
                                "f8E5M2, i1, i4, i8, i16, i32 or i64";
    if (!isInGlobalMemory(operands[index].getType()))
      return complain(index) << "must lie in global memory";
    FailureOr<Access> access = Access::get(operands[index], map, roles[index],
                                           [&] { return complain(index); });
    if (failed(access))
      return failure();
    accesses.push_back(*access);
  }

  for (Dim dim : kDims) {
    int64_t size = getStaticSize(accesses, dim);
    const Access *witness = llvm::find_if(accesses, [&](const Access &access) {
      return access.uses(dim) && access.getStaticSize(dim) == size;
    });
    for (auto [index, access, role] : llvm::enumerate(accesses, roles)) {
      bool required = llvm::is_contained(role.required, dim);
      if (!access.uses(dim)) {
        if (required && size != 1)
          return complain(index) << "must be indexed by " << getName(dim);
        continue;
      }
      if (!required && !llvm::is_contained(role.optional, dim))
        return complain(index) << "must not be indexed by " << getName(dim);
      if (ShapedType::isDynamic(size))
        continue;
      if (!access.fixesSize(dim)) {
        for (const Piece &piece : access.getPieces(dim))
          if (int64_t needed = llvm::divideCeilSigned(size, piece.divisor);
              !piece.wraps && ShapedType::isStatic(piece.extent) &&
              piece.extent != needed)
            return complain(index)
                   << "has one element along axis " << piece.axis
                   << " for each " << piece.divisor << " of " << getName(dim)
                   << ", which is " << size << ", so it needs " << needed
                   << " there";
        continue;
      }
      int64_t own = access.getStaticSize(dim);
      if (ShapedType::isStatic(own) && own != size)
        return complain(index)
               << "makes " << getName(dim) << " " << own << ", but "
               << roles[witness - accesses.begin()].name << " ("
               << witness->getValue().getType() << ") makes it " << size;
    }
    if (size > kMaxDimension)
      return op->emitOpError() << getName(dim) << " is " << size
                               << ", above the limit of " << kMaxDimension;
  }
  return success();
}

LogicalResult splitk::verifyAccumulator(Operation *op, Type type) {
  if (isa<Float16Type, Float32Type, Float64Type>(type) ||
      type.isSignlessInteger(32) || type.isSignlessInteger(64))
    return success();
  return op->emitOpError()
         << "the accumulator must be f16, f32, f64, i32 or i64, got " << type;
}

LogicalResult splitk::verifyScalarRegion(Operation *op, Region &region,
                                         StringRef name, TypeRange inputs,
                                         Type result, size_t sums) {
  Block &body = region.front();
  if (inputs.size() > kMaxEpilogueInputs)
    return op->emitOpError()
           << "has " << inputs.size() << " epilogue inputs, above the limit of "
           << kMaxEpilogueInputs;
  if (body.getNumArguments() != inputs.size() + sums)
    return op->emitOpError()
           << name << " must take "
           << (sums > 1 ? "both sums" : "the accumulator") << " and "
           << inputs.size() << " more arguments, got " << body.getNumArguments()
           << " in all";

  Type sum = body.getArgument(0).getType();
  if (failed(verifyAccumulator(op, sum)))
    return failure();
  SmallVector<Type> types(sums, sum);
  llvm::append_range(types, inputs);
  for (auto [argument, input] : llvm::zip(body.getArguments(), types))
    if (argument.getType() != getElementTypeOrSelf(input))
      return op->emitOpError()
             << name << " argument " << argument.getArgNumber() << " must be "
             << getElementTypeOrSelf(input) << ", got " << argument.getType();

  auto yield = body.empty() ? YieldOp() : dyn_cast<YieldOp>(body.back());
  Type expected = result ? getElementTypeOrSelf(result) : sum;
  if (!yield || !yield.getValue())
    return op->emitOpError()
           << name << " must end in a splitk.yield of " << expected;
  if (yield.getValue().getType() != expected)
    return yield.emitOpError() << "must yield " << expected << ", got "
                               << yield.getValue().getType();

  if (size_t size = body.getOperations().size(); size > kMaxEpilogueOps)
    return op->emitOpError() << name << " has " << size
                             << " ops, above the limit of " << kMaxEpilogueOps;
  for (Operation &inner : body.without_terminator())
    if (!isEpilogueOp(&inner))
      return inner.emitOpError() << "cannot stand in the " << name
                                 << ", which takes scalar arith and math ops";
  return success();
}

LogicalResult splitk::verifyCombiner(Operation *op, Region &combiner,
                                     StringRef name, TypedAttr initial,
                                     Type partial, Type sum) {
  if (initial &&
      (initial.getType() != sum || !isa<IntegerAttr, FloatAttr>(initial)))
    return op->emitOpError()
           << "needs an initial value of type " << sum << ", got " << initial;
  if (combiner.empty()) {
    if (isa<FloatType>(sum) != isa<FloatType>(partial))
      return op->emitOpError() << "needs a combiner to add partial sums of "
                               << partial << " to an accumulator of " << sum;
    return success();
  }
  if (failed(verifyScalarRegion(op, combiner, name, partial, sum)))
    return failure();
  if (Type own = combiner.getArgument(0).getType(); own != sum)
    return op->emitOpError()
           << name << " must take the accumulator, " << sum << ", got " << own;
  return success();
}

LogicalResult splitk::verifyArithmetic(Operation *op,
                                       const Arithmetic &arithmetic) {
  auto [a, b, sum, flags] = arithmetic;
  if (failed(verifyAccumulator(op, sum)))
    return failure();
  for (Type factor : {a, b}) {
    unsigned bits = factor.getIntOrFloatBitWidth();
    bool widens = isa<FloatType>(factor) == isa<FloatType>(sum) && bits > 1 &&
                  bits < sum.getIntOrFloatBitWidth();
    if (factor != sum && !widens)
      return op->emitOpError() << "cannot widen a factor of " << factor
                               << " to an accumulator of " << sum;
  }
  GemmFlags integerFlags = GemmFlags::UnsignedA | GemmFlags::UnsignedB |
                           GemmFlags::Saturate | GemmFlags::ShuffledB;
  if (isa<FloatType>(sum) && bitEnumContainsAny(flags, integerFlags))
    return op->emitOpError() << "needs integer factors for the flags <"
                             << stringifyGemmFlags(flags & integerFlags)
                             << ">, got " << a << " and " << b;
  if (bitEnumContainsAny(flags, GemmFlags::TF32) &&
      !(a.isF32() && b.isF32() && sum.isF32()))
    return op->emitOpError()
           << "needs f32 factors and an f32 accumulator for tf32, got " << a
           << ", " << b << " and " << sum;
  if (bitEnumContainsAny(flags, GemmFlags::ShuffledB) &&
      b.getIntOrFloatBitWidth() > 8)
    return op->emitOpError()
           << "needs a B of i8 or i4 for shuffled_b, got " << b;
  return success();
}

LogicalResult splitk::verifyFactors(ProductOpInterface op) {
  if (failed(verifyFactorRegions(op)) ||
      failed(verifyGroups(op, op.getGrouping(), 2)))
    return failure();
  Problem problem = Problem::get(op);
  Arithmetic arithmetic =
      problem.fold ? problem.getArithmeticBetweenFolds() : problem.arithmetic;
  if (failed(verifyArithmetic(op, arithmetic)))
    return failure();
  if (!arithmetic.has(GemmFlags::ShuffledB))
    return success();
  Access b = IndexedOpInterface(op).getAccesses()[1];
  int64_t group = getColumnShuffle(b.getElementBits()).getSize();
  int64_t n = b.getStaticSize(Dim::N);
  if (ShapedType::isDynamic(n) || n % group)
    return op.emitOpError()
           << "needs a static N that is a multiple of " << group
           << " for shuffled_b, got a B of " << b.getValue().getType();
  return success();
}

FailureOr<KernelShape> splitk::verifyKernel(Operation *op, TileType tile) {
  std::optional<KernelShape> kernel = KernelShape::get(op);
  if (!kernel)
    return op->emitOpError() << "must stand in a gpu.func with a "
                                "one-dimensional known_block_size";
  if (tile && failed(verifyAccumulator(op, tile.getElementType())))
    return failure();
  if (tile && (tile.getLayout().getThreads().getSize() > kernel->threads ||
               tile.getLayout().blocks.getSize() > kernel->clusterSize))
    return op->emitOpError() << "has " << kernel->threads << " threads and "
                             << kernel->clusterSize
                             << " blocks in a cluster, too few for " << tile;
  return *kernel;
}

LogicalResult splitk::verifyBytes(Operation *op, StringRef name,
                                  TypedValue<MemRefType> buffer,
                                  int64_t bytes) {
  if (buffer.getType().getNumElements() < bytes)
    return op->emitOpError() << "needs " << name << " of " << bytes
                             << " bytes, got " << buffer.getType();
  return success();
}

LogicalResult splitk::verifyWidth(Operation *op, const Access &access,
                                  int64_t width) {
  if (width < 1 || !llvm::isPowerOf2_64(width) ||
      (width > 1 && width > access.getPossibleAlignment()))
    return op->emitOpError() << "cannot access " << access.getValue().getType()
                             << " " << width << " elements at a time";
  return success();
}

bool splitk::yields(Block &body, TypeRange types) {
  return !body.empty() && isa<YieldOp>(body.back()) &&
         body.back().getOperandTypes() == types;
}
