//===- Interfaces.td - Ops that index their operands ----------------------===//

#ifndef SPLITK_IR_INTERFACES_TD
#define SPLITK_IR_INTERFACES_TD

include "mlir/IR/OpBase.td"

def IndexedOpInterface : OpInterface<"IndexedOpInterface"> {
  let cppNamespace = "::mlir::splitk";
  let description = [{
    An op whose operands are indexed by the dimensions of a matrix product.
  }];
  let methods = [
    InterfaceMethod<[{
        Returns the operands that have a map.
      }], "::mlir::OperandRange", "getIndexedOperands", (ins), "",
      "return $_op->getOperands();">,
    InterfaceMethod<[{
        Returns each one's map from all five dimensions, in the order of `Dim`.
      }], "::llvm::SmallVector<::mlir::AffineMap>", "getFullMaps">,
    InterfaceMethod<[{
        Returns what each one is for.
      }], "::llvm::SmallVector<::mlir::splitk::OperandRole>", "getRoles">,
  ];
  let extraClassDeclaration = [{
    /// One for each indexed operand.
    SmallVector<Access> getAccesses();
  }];
}

def ProductOpInterface
    : OpInterface<"ProductOpInterface", [IndexedOpInterface]> {
  let cppNamespace = "::mlir::splitk";
  let description = [{
    An op that multiplies two factors. Its indexed operands start with A, B, the
    groups if there are any, and the inputs of each `FactorRegion` in turn. Those
    of a second sum come next.
  }];
  let methods = [
    InterfaceMethod<[{
        Returns one region for each `FactorRegion`, or none at all.
      }], "::llvm::MutableArrayRef<::mlir::Region>", "getFactorRegions">,
    InterfaceMethod<"", "::std::optional<uint64_t>", "getPeriod">,
    InterfaceMethod<"", "::std::optional<::mlir::splitk::Grouping>",
                    "getGrouping">,
    InterfaceMethod<"", "uint64_t", "getSums">,
    InterfaceMethod<"", "::mlir::splitk::GemmFlags", "getFlags">,
    InterfaceMethod<[{
        Returns the type in which sums are held.
      }], "::mlir::Type", "getAccumulatorType">,
  ];
  let extraClassDeclaration = [{
    /// Null if the op does not have it.
    Block *getBody(FactorRegion region);
    /// The indexed operands that its arguments read on the way to `sum`. A
    /// fold's first argument is a sum, and has none.
    SmallVector<unsigned> getOperandsOf(FactorRegion region, unsigned sum = 0);
    /// Those that belong to `sum` alone, from its B on.
    SmallVector<unsigned> getOwnOperands(unsigned sum);
    /// How many indexed operands are read before the sums are finished.
    unsigned getNumFactorOperands();
    SmallVector<OperandRole> getFactorRoles();
  }];
}

#endif // SPLITK_IR_INTERFACES_TD
