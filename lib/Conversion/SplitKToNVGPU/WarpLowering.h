//===- WarpLowering.h - Lowering warp-level ops ---------------------------===//
//
// A tile becomes the words that one thread holds of it. A word is one element,
// or a 32-bit vector of narrower ones.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARPLOWERING_H
#define SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARPLOWERING_H

#include "KernelBuilder.h"
#include "splitk/IR/WarpOps.h"

namespace mlir::splitk {

/// The number of elements in each word of `tile`.
int64_t getWordLength(TileType tile);
Type getWordType(TileType tile);

Values toWords(KernelBuilder &b, TileType tile, ValueRange elements);
Values toElements(KernelBuilder &b, ValueRange words);

/// Converts between words and the rows of the two-dimensional vectors that
/// `nvgpu` ops take.
Value toRows(KernelBuilder &b, ValueRange words);
Values fromRows(KernelBuilder &b, Value rows, Type wordType);

/// Each of these takes tiles as their words, and returns its result's.
Values lower(KernelBuilder &b, LoadFragmentsOp op);
void lower(KernelBuilder &b, StoreFragmentsOp op, ValueRange tile);
Values lower(KernelBuilder &b, WarpMmaOp op, ValueRange a, ValueRange factorB,
             ValueRange sum);
Values lower(KernelBuilder &b, WarpgroupMmaOp op, ValueRange sum);
Values lower(KernelBuilder &b, WarpgroupWaitOp op, ValueRange sum);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_SPLITKTONVGPU_WARPLOWERING_H
