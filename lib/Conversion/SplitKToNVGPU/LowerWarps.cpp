//===- LowerWarps.cpp - The splitk-lower-warps pass -----------------------===//

#include "WarpLowering.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_SPLITKLOWERWARPS
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

int64_t splitk::getWordLength(TileType tile) {
  return std::clamp<int64_t>(32 / tile.getElementType().getIntOrFloatBitWidth(),
                             1, tile.getNumRegisters());
}

Type splitk::getWordType(TileType tile) {
  int64_t length = getWordLength(tile);
  return length == 1 ? tile.getElementType()
                     : VectorType::get(length, tile.getElementType());
}

static int64_t getNumWords(TileType tile) {
  return tile.getNumRegisters() / getWordLength(tile);
}

Values splitk::toWords(KernelBuilder &b, TileType tile, ValueRange elements) {
  size_t length = getWordLength(tile);
  if (length == 1)
    return elements;
  Values words;
  for (size_t first = 0; first < elements.size(); first += length)
    words.push_back(vector::FromElementsOp::create(
        b, getWordType(tile), elements.slice(first, length)));
  return words;
}

Values splitk::toElements(KernelBuilder &b, ValueRange words) {
  if (!isa<VectorType>(words.front().getType()))
    return words;
  Values elements;
  for (Value word : words)
    llvm::append_range(elements,
                       vector::ToElementsOp::create(b, word).getElements());
  return elements;
}

Value splitk::toRows(KernelBuilder &b, ValueRange words) {
  Type word = words.front().getType();
  auto vector = dyn_cast<VectorType>(word);
  Value rows = b.zero(
      VectorType::get({std::ssize(words), vector ? vector.getNumElements() : 1},
                      getElementTypeOrSelf(word)));
  for (auto [row, value] : llvm::enumerate(words)) {
    SmallVector<int64_t, 2> at(vector ? 1 : 2);
    at.front() = row;
    rows = vector::InsertOp::create(b, value, rows, at);
  }
  return rows;
}

Values splitk::fromRows(KernelBuilder &b, Value rows, Type wordType) {
  auto type = cast<VectorType>(rows.getType());
  Values words;
  for (int64_t row = 0; row < type.getDimSize(0); ++row) {
    if (isa<VectorType>(wordType)) {
      words.push_back(vector::ExtractOp::create(b, rows, row));
      continue;
    }
    for (int64_t column = 0; column < type.getDimSize(1); ++column)
      words.push_back(
          vector::ExtractOp::create(b, rows, ArrayRef{row, column}));
  }
  return words;
}

namespace {
struct LowerWarpOp : ConversionPattern {
  LowerWarpOp(const TypeConverter &converter, MLIRContext *context)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), 1, context) {}

  using ConversionPattern::matchAndRewrite;
  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<ValueRange> operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (!isa_and_present<SplitKDialect>(op->getDialect()))
      return failure();
    KernelBuilder b(op, rewriter.getListener());
    auto replace = [&](Values words) {
      rewriter.replaceOpWithMultiple(op, {ValueRange(words)});
      return success();
    };
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case([&](PackOp pack) {
          return replace(
              toWords(b, pack.getType(),
                      llvm::map_to_vector(operands, [](ValueRange one) {
                        return one.front();
                      })));
        })
        .Case([&](UnpackOp) {
          rewriter.replaceOp(op, toElements(b, operands.front()));
          return success();
        })
        .Case([&](ZeroOp zero) {
          return replace(Values(getNumWords(zero.getType()),
                                b.zero(getWordType(zero.getType()))));
        })
        .Case([&](LoadFragmentsOp load) { return replace(lower(b, load)); })
        .Case([&](StoreFragmentsOp store) {
          lower(b, store, operands.front());
          rewriter.eraseOp(op);
          return success();
        })
        .Case([&](WarpMmaOp mma) {
          return replace(lower(b, mma, operands[0], operands[1], operands[2]));
        })
        .Case<WarpgroupMmaOp, WarpgroupWaitOp>([&](auto group) {
          return replace(lower(b, group, operands.back()));
        })
        .Default(failure());
  }
};

struct LowerWarpsPass : splitk::impl::SplitKLowerWarpsBase<LowerWarpsPass> {
  void runOnOperation() override {
    TypeConverter converter;
    converter.addConversion([](Type type) { return type; });
    converter.addConversion([](TileType tile, SmallVectorImpl<Type> &words) {
      words.append(getNumWords(tile), getWordType(tile));
      return success();
    });

    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal(
        [&](Operation *op) { return converter.isLegal(op); });
    RewritePatternSet patterns(&getContext());
    patterns.add<LowerWarpOp>(converter, &getContext());
    scf::populateSCFStructuralTypeConversions(converter, patterns);
    ConversionConfig config;
    config.allowPatternRollback = false;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace
