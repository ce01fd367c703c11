//===- ConvertToNVVM.cpp - The splitk-convert-to-nvvm pass ----------------===//

#include "splitk/Builder/KernelBuilder.h"
#include "splitk/Conversion/KernelsToNVVM/Passes.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/FoldGuards.h"
#include "splitk/IR/HostOps.h"
#include "splitk/IR/Limits.h"
#include "splitk/IR/WarpOps.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKCONVERTTONVVM
#include "splitk/Conversion/KernelsToNVVM/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static constexpr StringLiteral kSharedMemoryName = "splitk_shared_memory";
/// TMA's widest swizzle repeats after this many bytes.
static constexpr uint64_t kSharedAlignment = 1024;

/// A descriptor of rank 1 that starts at `pointer`. Nothing reads its size.
static Value createFlatDescriptor(OpBuilder &b, Location loc,
                                  const LLVMTypeConverter &converter, Type type,
                                  Value pointer) {
  auto descriptor =
      MemRefDescriptor::poison(b, loc, converter.convertType(type));
  descriptor.setAllocatedPtr(b, loc, pointer);
  descriptor.setAlignedPtr(b, loc, pointer);
  descriptor.setConstantOffset(b, loc, 0);
  descriptor.setConstantStride(b, loc, 0, 1);
  return descriptor;
}

namespace {
struct StorageLowering : ConvertOpToLLVMPattern<StorageOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(StorageOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &b) const override {
    Value pointer =
        MemRefDescriptor(adaptor.getSource()).alignedPtr(b, op.getLoc());
    b.replaceOp(op, createFlatDescriptor(b, op.getLoc(), *getTypeConverter(),
                                         op.getType(), pointer));
    return success();
  }
};

struct AddressLowering : ConvertOpToLLVMPattern<AddressOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(AddressOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &b) const override {
    Value pointer =
        getStridedElementPtr(b, op.getLoc(), op.getSource().getType(),
                             adaptor.getSource(), adaptor.getIndex());
    if (pointer.getType() != op.getType())
      pointer =
          LLVM::AddrSpaceCastOp::create(b, op.getLoc(), op.getType(), pointer);
    b.replaceOp(op, pointer);
    return success();
  }
};

/// A group of barriers has the descriptor of its words.
struct BarriersLowering : ConvertOpToLLVMPattern<BarriersOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(BarriersOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &b) const override {
    b.replaceOp(op, adaptor.getWords());
    return success();
  }
};

struct WarpIdLowering : ConvertOpToLLVMPattern<WarpIdOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(WarpIdOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    KernelBuilder b(op, rewriter.getListener());
    Int own = b.thread() / kLanes;
    rewriter.replaceOp(op, Value(b.readLane(own, b.i32(0))));
    return success();
  }
};

/// Upstream's pattern declares a static array of one byte.
struct DynamicSharedMemoryLowering
    : ConvertOpToLLVMPattern<gpu::DynamicSharedMemoryOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(gpu::DynamicSharedMemoryOp op, OpAdaptor,
                                ConversionPatternRewriter &b) const override {
    Block *module = op->getParentOfType<gpu::GPUModuleOp>().getBody();
    auto global = dyn_cast<LLVM::GlobalOp>(module->front());
    if (!global || global.getName() != kSharedMemoryName) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(module);
      global = LLVM::GlobalOp::create(
          b, op.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 0),
          /*isConstant=*/false, LLVM::Linkage::External, kSharedMemoryName,
          /*value=*/nullptr, kSharedAlignment,
          llvm::to_underlying(NVVM::NVVMMemorySpace::Shared));
    }
    Value pointer = LLVM::AddressOfOp::create(b, op.getLoc(), global);
    b.replaceOp(op, createFlatDescriptor(b, op.getLoc(), *getTypeConverter(),
                                         op.getType(), pointer));
    return success();
  }
};

/// Upstream's op and pattern have no cache hint.
struct EvictingLoadLowering : ConvertOpToLLVMPattern<nvgpu::TmaAsyncLoadOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(nvgpu::TmaAsyncLoadOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op->hasAttr(SplitKDialect::EvictFirstAttrHelper::getNameStr()))
      return failure();
    KernelBuilder b(op, rewriter.getListener());
    Value target = LLVM::AddrSpaceCastOp::create(
        b,
        b.getType<LLVM::LLVMPointerType>(
            llvm::to_underlying(NVVM::NVVMMemorySpace::SharedCluster)),
        getStridedElementPtr(rewriter, op.getLoc(), op.getDst().getType(),
                             adaptor.getDst(), {}));
    Value barrier = getStridedElementPtr(
        rewriter, op.getLoc(),
        nvgpu::getMBarrierMemrefType(getContext(), op.getBarriers().getType()),
        adaptor.getBarriers(), adaptor.getMbarId());
    Values coordinates =
        llvm::map_to_vector(adaptor.getCoordinates(), [&](Value wide) -> Value {
          return LLVM::TruncOp::create(b, b.getI32Type(), wide);
        });
    Value policy = b.inlinePtx(
        b.getI64Type(), "createpolicy.fractional.L2::evict_first.b64 $0;", "=l",
        {});
    rewriter.replaceOpWithNewOp<NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp>(
        op, target, adaptor.getTensorMapDescriptor(), coordinates, barrier,
        /*im2colOffsets=*/ValueRange(), adaptor.getMulticastMask(), policy,
        NVVM::TMALoadMode::TILE, /*isCTAOnly=*/false, /*group=*/nullptr,
        adaptor.getPredicate());
    return success();
  }
};

/// Upstream's pattern does not know bf16.
struct BF16MmaLowering : ConvertOpToLLVMPattern<nvgpu::MmaSyncOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(nvgpu::MmaSyncOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getMatrixA().getType().getElementType().isBF16())
      return failure();
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    auto getRows = [&](Value array) {
      SmallVector<Value> rows;
      int64_t count =
          cast<LLVM::LLVMArrayType>(array.getType()).getNumElements();
      for (int64_t row = 0; row < count; ++row)
        rows.push_back(LLVM::ExtractValueOp::create(b, array, row));
      return rows;
    };
    auto getWords = [&](Value array) {
      return llvm::map_to_vector(getRows(array), [&](Value row) -> Value {
        return LLVM::BitcastOp::create(b, b.getI32Type(), row);
      });
    };
    std::array<Value, 2> columns = {
        LLVM::ConstantOp::create(b, b.getI32Type(), 0),
        LLVM::ConstantOp::create(b, b.getI32Type(), 1)};
    SmallVector<Value> pairs = getRows(adaptor.getMatrixC()), sums;
    for (Value pair : pairs)
      for (Value column : columns)
        sums.push_back(LLVM::ExtractElementOp::create(b, pair, column));

    SmallVector<Value> wordsA = getWords(adaptor.getMatrixA());
    Value product = NVVM::MmaOp::create(
        b,
        LLVM::LLVMStructType::getLiteral(
            b.getContext(), SmallVector<Type>(sums.size(), b.getF32Type())),
        wordsA, getWords(adaptor.getMatrixB()), sums, op.getMmaShapeAsArray(),
        /*b1Op=*/std::nullopt, /*intOverflow=*/std::nullopt,
        std::array{NVVM::MMATypes::bf16, NVVM::MMATypes::bf16},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});

    Value result = adaptor.getMatrixC();
    int64_t next = 0;
    for (auto [row, pair] : llvm::enumerate(pairs)) {
      for (Value column : columns)
        pair = LLVM::InsertElementOp::create(
            b, pair, LLVM::ExtractValueOp::create(b, product, next++), column);
      result = LLVM::InsertValueOp::create(b, result, pair, row);
    }
    rewriter.replaceOp(op, result);
    return success();
  }
};
} // namespace

unsigned splitk::getNumParameters(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? MemRefDescriptor::getNumUnpackedValues(memref) : 1;
}

/// The indices that a kernel's tensor maps have among its LLVM parameters.
static SmallVector<unsigned> findTensorMaps(gpu::GPUFuncOp kernel) {
  SmallVector<unsigned> indices;
  unsigned next = 0;
  for (Type type : kernel.getArgumentTypes()) {
    if (isa<TensorMapType>(type))
      indices.push_back(next);
    next += getNumParameters(type);
  }
  return indices;
}

/// Without `grid_constant`, TMA would be handed a copy in local memory.
static void passByValue(LLVM::LLVMFuncOp kernel, unsigned index) {
  Builder b(kernel.getContext());
  kernel.setArgAttr(
      index, LLVM::LLVMDialect::getByValAttrName(),
      TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), kTensorMapBytes)));
  kernel.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                    b.getI64IntegerAttr(kTensorMapAlignment));
  kernel.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                    b.getUnitAttr());
}

/// LLVM would declare a parameter of i4 as `.u4`, which PTX lacks.
static void widenNibbles(LLVM::LLVMFuncOp kernel) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  for (BlockArgument argument : kernel.getArguments()) {
    Type type = argument.getType();
    if (!type.isInteger(4))
      continue;
    argument.setType(b.getI8Type());
    auto narrow = LLVM::TruncOp::create(b, type, argument);
    argument.replaceAllUsesExcept(narrow, narrow);
  }
  LLVM::LLVMFunctionType old = kernel.getFunctionType();
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      old.getReturnType(), llvm::to_vector(kernel.front().getArgumentTypes())));
}

static void populatePatterns(const LLVMTypeConverter &converter,
                             RewritePatternSet &patterns) {
  // The GPU patterns come last, for the sake of those that call libdevice.
  constexpr unsigned kLast = 0, kFirst = 2;
  populateGpuToNVVMConversionPatterns(converter, patterns, kLast);
  populateNVGPUToNVVMConversionPatterns(converter, patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  // `--canonicalize` turns some fragments into broadcasts and shape casts.
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  patterns.add<AddressLowering, BarriersLowering, BF16MmaLowering,
               DynamicSharedMemoryLowering, EvictingLoadLowering,
               StorageLowering, WarpIdLowering>(converter, kFirst);
}

namespace {
struct ConvertToNVVMPass
    : splitk::impl::SplitKConvertToNVVMBase<ConvertToNVVMPass> {
  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    configureGpuToNVVMTypeConverter(converter);
    converter.addConversion([&](nvgpu::DeviceAsyncTokenType) -> Type {
      return IntegerType::get(context, 32);
    });
    converter.addConversion([&](nvgpu::MBarrierTokenType) -> Type {
      return IntegerType::get(context, 64);
    });
    converter.addConversion([&](nvgpu::MBarrierGroupType group) {
      return converter.convertType(
          nvgpu::getMBarrierMemrefType(context, group));
    });
    converter.addConversion([&](TensorMapType) -> Type {
      return LLVM::LLVMPointerType::get(context);
    });

    llvm::StringMap<SmallVector<unsigned>> tensorMaps;
    for (auto kernel : module.getOps<gpu::GPUFuncOp>())
      tensorMaps[kernel.getName()] = findTensorMaps(kernel);

    dropDefaultRoundingModes(module);
    RewritePatternSet patterns(context);
    populatePatterns(converter, patterns);
    ConversionTarget target(*context);
    target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
    if (failed(applyFullConversion(module, target, std::move(patterns))))
      return signalPassFailure();

    allowNegativeOffsets(module);
    for (auto kernel : module.getOps<LLVM::LLVMFuncOp>()) {
      for (unsigned index : tensorMaps.lookup(kernel.getName()))
        passByValue(kernel, index);
      if (kernel->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()) &&
          !kernel.isExternal())
        widenNibbles(kernel);
    }
  }
};
} // namespace
