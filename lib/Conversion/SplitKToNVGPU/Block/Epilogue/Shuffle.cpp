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
  // Or LLVM sinks the choices to the stores, and a large tile spills for
  // holding both what it had and what it received.
  auto settle = [&](Value value) {
    return value.getType().getIntOrFloatBitWidth() == 32 ? b.launder(value)
                                                         : value;
  };
  Values elements = b.unpack(op.getSource());
  for (unsigned index : llvm::seq<unsigned>(elements.size())) {
    if (index & step)
      continue;
    Value &first = elements[index], &second = elements[index | step];
    Value received = b.swapLanes(choose(second, first), distance);
    first = settle(choose(first, received));
    second = settle(choose(received, second));
  }
  return {b.pack(op.getType(), elements)};
}
