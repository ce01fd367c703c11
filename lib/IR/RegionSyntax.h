//===- RegionSyntax.h - The custom<ClosedRegion> directive ----------------===//
//
// It reads and prints as a plain region does. If an earlier op names a value
// that the region goes on to define, MLIR binds the two; should the parser that
// ODS generates then fail, it frees the value while that op still uses it.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_LIB_IR_REGIONSYNTAX_H
#define SPLITK_LIB_IR_REGIONSYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace mlir::splitk {

inline ParseResult parseClosedRegion(OpAsmParser &parser, Region &region) {
  SMLoc loc = parser.getCurrentLocation();
  bool isValid = succeeded(parser.parseRegion(region));
  SmallVector<Value> values;
  region.walk([&](Block *block) {
    llvm::append_range(values, block->getArguments());
    for (Operation &op : *block)
      llvm::append_range(values, op.getResults());
  });
  auto isInside = [&](Operation *user) {
    return region.findAncestorOpInRegion(*user) != nullptr;
  };
  for (Value value : values) {
    if (isValid && !llvm::all_of(value.getUsers(), isInside)) {
      parser.emitError(loc,
                       "an earlier op uses a value that this region defines");
      isValid = false;
    }
  }
  if (!isValid)
    for (Value value : values)
      value.dropAllUses();
  return success(isValid);
}

inline void printClosedRegion(OpAsmPrinter &printer, Operation *,
                              Region &region) {
  printer.printRegion(region);
}

/// Each `FactorRegion` that is there, after its name.
ParseResult
parseFactorRegions(OpAsmParser &parser,
                   SmallVectorImpl<std::unique_ptr<Region>> &regions);
void printFactorRegions(OpAsmPrinter &printer, Operation *op,
                        MutableArrayRef<Region> regions);

} // namespace mlir::splitk

#endif // SPLITK_LIB_IR_REGIONSYNTAX_H
