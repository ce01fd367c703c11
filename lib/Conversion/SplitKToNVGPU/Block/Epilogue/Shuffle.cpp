//===- Shuffle.cpp - Neighbours in memory into one thread -----------------===//

#include "Block/BlockLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::splitk;

Values splitk::lower(KernelBuilder &b, ShuffleOp op) {
  unsigned step = 1U << op.getRegisterBit(), distance = 1U << op.getLaneBit();
  Value isLow = (b.thread() & distance).equals(0);
  auto choose = [&](Value inLow, Value inHigh) -> Value {
    return arith::SelectOp::create(b, isLow, inLow, inHigh);
  };
  Values elements = b.unpack(op.getSource());
  for (unsigned index : llvm::seq<unsigned>(elements.size())) {
    if (index & step)
      continue;
    Value &first = elements[index], &second = elements[index | step];
    Value received = b.swapLanes(choose(second, first), distance);
    first = choose(first, received);
    second = choose(received, second);
  }
  return {b.pack(op.getType(), elements)};
}
