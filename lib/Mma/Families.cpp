//===- Families.cpp - The families, and what they share -------------------===//

#include "Families.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

ArrayRef<const MmaFamily *> MmaFamily::getAll() {
  static const std::array families = {&getSimtFamily(), &getMmaSyncFamily(),
                                      &getWgmmaFamily(), &getWgmmaRsFamily()};
  return families;
}

TileLayout splitk::getFactorLayout(const TileLayout &sum,
                                   const TileShape &instruction, bool isB,
                                   int64_t depth, unsigned elementBits) {
  // From here on the factor's side of the sum is its rows.
  TileLayout own = isB ? sum.transpose() : sum;
  own = own.then(byPosition(LinearMap::strided(kRow, kRow), {}));

  TileLayout layout;
  unsigned inInstruction = 0;
  if (instruction == kScalarInstruction) {
    layout.lanes = own.lanes;
  } else {
    TileLayout result = getMmaSumLayout(instruction);
    result = isB ? result.transpose() : result;
    inInstruction = result.registers.getNumBits();
    LinearMap rowInTile =
        (result.registers + result.lanes)
            .invert()
            .then(own.registers.slice(0, inInstruction) + own.lanes);
    layout =
        getMmaInputLayout(isB ? instruction.n : instruction.m, instruction.k,
                          elementBits)
            .then(byPosition(LinearMap::strided(kRow, kRow).then(rowInTile),
                             LinearMap::strided(kRow, kColumn)));
  }
  layout.registers += own.registers.dropFront(inInstruction).compact() +
                      LinearMap::strided(depth / instruction.k, instruction.k);

  layout.warps = own.warps;
  uint32_t nextDepth = depth;
  for (auto [bit, basis] : llvm::enumerate(sum.warps.getBases())) {
    if (!basis) {
      layout.warps[bit] = nextDepth;
      nextDepth *= 2;
    }
  }
  return layout;
}

Arithmetic splitk::getArithmetic(const Multiply &multiply) {
  Arithmetic arithmetic = multiply.tiling.getMmaArithmetic();
  // The shuffle is undone on the way to the registers.
  arithmetic.flags = bitEnumClear(arithmetic.flags, GemmFlags::ShuffledB);
  return multiply.tiling.getPlan().swap ? arithmetic.swapped() : arithmetic;
}

static double getProducts(const Tiling &tiling) {
  const TileShape &block = tiling.getPlan().block;
  return 1.0 * block.m * block.n * block.k;
}

double splitk::getSharedReadClocks(const Tiling &tiling) {
  constexpr double kBitsPerClock = 1024;
  double bits = 0;
  for (auto [operand, other] :
       {std::pair(tiling.getRowOperand(), tiling.getColumnOperand()),
        std::pair(tiling.getColumnOperand(), tiling.getRowOperand())})
    bits += operand.storage->getBitsPerElement() / other.warpExtent;
  return getProducts(tiling) * bits / kBitsPerClock;
}

double splitk::getTensorCoreClocks(const Tiling &tiling) {
  const Chip &chip = *tiling.getPlan().chip;
  unsigned bits = tiling.getProblem().arithmetic.a.getIntOrFloatBitWidth();
  return getProducts(tiling) / (bits == 64
                                    ? 2 * chip.f64OpsPerClock
                                    : chip.tensorOpsPerClock * 16 / bits);
}

std::string splitk::getPtxName(Type type, bool isUnsigned) {
  if (type.isInteger())
    return (isUnsigned ? "u" : "s") +
           std::to_string(type.getIntOrFloatBitWidth());
  if (isa<Float8E4M3FNType>(type))
    return "e4m3";
  if (isa<Float8E5M2Type>(type))
    return "e5m2";
  return llvm::formatv("{0}", type);
}

std::array<std::string, 2> splitk::getPtxNames(const Arithmetic &arithmetic) {
  return {getPtxName(arithmetic.a, arithmetic.has(GemmFlags::UnsignedA)),
          getPtxName(arithmetic.b, arithmetic.has(GemmFlags::UnsignedB))};
}
