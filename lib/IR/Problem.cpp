//===- Problem.cpp - What a plan has to fit -------------------------------===//

#include "splitk/IR/Problem.h"

#include "splitk/IR/BlockOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::splitk;

Arithmetic Arithmetic::swapped() const {
  GemmFlags other = flags & ~(GemmFlags::UnsignedA | GemmFlags::UnsignedB);
  other = bitEnumSet(other, GemmFlags::UnsignedA, has(GemmFlags::UnsignedB));
  other = bitEnumSet(other, GemmFlags::UnsignedB, has(GemmFlags::UnsignedA));
  return {b, a, sum, other};
}

Arithmetic Arithmetic::betweenFolds() const {
  if (!sum.isInteger(64) || getFactorBits() > 8)
    return *this;
  return {a, b, IntegerType::get(sum.getContext(), 32), flags};
}

static std::optional<MmaInput> getMmaInput(Type type, bool tf32) {
  if (type.isF16())
    return MmaInput::F16;
  if (type.isBF16())
    return MmaInput::BF16;
  if (type.isF32() && tf32)
    return MmaInput::TF32;
  if (type.isF64())
    return MmaInput::F64;
  if (type.isInteger(8))
    return MmaInput::Int8;
  if (type.isInteger(4))
    return MmaInput::Int4;
  if (isa<Float8E4M3FNType, Float8E5M2Type>(type))
    return MmaInput::FP8;
  return std::nullopt;
}

static std::optional<MmaSum> getMmaSum(Type type) {
  if (type.isF16())
    return MmaSum::F16;
  if (type.isF32())
    return MmaSum::F32;
  if (type.isF64())
    return MmaSum::F64;
  if (type.isInteger(32))
    return MmaSum::I32;
  return std::nullopt;
}

SmallVector<const MmaInstruction *, 4>
Arithmetic::getInstructions(const Chip *chip) const {
  std::optional<MmaInput> input = getMmaInput(a, has(GemmFlags::TF32));
  std::optional<MmaSum> result = getMmaSum(sum);
  SmallVector<const MmaInstruction *, 4> rows;
  if (input != getMmaInput(b, has(GemmFlags::TF32)))
    return rows;
  for (const MmaInstruction &row : getMmaInstructions())
    if (row.input == input && row.sum == result &&
        (!chip || (chip->version >= row.firstChip &&
                   chip->ptxVersion >= row.ptxVersion)))
      rows.push_back(&row);
  return rows;
}

Violation Arithmetic::checkInstruction(const TileShape &shape,
                                       const Chip *chip) const {
  auto rows = getInstructions(chip);
  if (llvm::any_of(rows, [&](auto *row) { return row->shape == shape; }))
    return std::nullopt;

  // Threads multiply whatever they can load and widen.
  bool needsTensorCores = has(GemmFlags::Saturate | GemmFlags::TF32);
  for (Type factor : {a, b})
    needsTensorCores |= factor.isInteger(4) ||
                        getMmaInput(factor, false) == MmaInput::FP8 ||
                        (factor.isBF16() && chip && chip->version < 80);
  if (shape == kScalarInstruction && !needsTensorCores)
    return std::nullopt;

  if (!rows.empty())
    return llvm::formatv(
        "{0} has no {1} instruction for {2}; the nearest is {3}",
        chip ? chip->name.str() : "the GPU", shape, describe(),
        rows.back()->shape);
  if (auto later = getInstructions(nullptr); !later.empty())
    return llvm::formatv("{0} lacks {1}; the first chip that has it is sm_{2}",
                         chip->name, describe(), later.front()->firstChip);
  return llvm::formatv(
      "no tensor core multiplies {0}; the nearest is {1}", describe(),
      needsTensorCores ? "two factors of one kind, summed in f32 or i32"
                       : "main_loop = simt, or for f32 the tf32 flag");
}

std::string Arithmetic::describe() const {
  std::string text = llvm::formatv("{0} * {1} into {2}", a, b, sum);
  if (flags != GemmFlags::None)
    text += " <" + stringifyGemmFlags(flags) + ">";
  return text;
}

/// If the rows are gathered, nothing is known of how they follow each other.
static Storage getStorage(const Access &access, bool gathersRows) {
  Storage storage = {access.getElementBits(), access.getContiguousDim(),
                     access.getPossibleAlignment(),
                     access.getProvenAlignment()};
  if (gathersRows && storage.contiguous == Dim::M)
    storage.possibleAlignment = storage.provenAlignment = 1;
  for (Dim dim : kDims) {
    auto runs = access.getRuns(dim);
    if (runs.empty())
      continue;
    int64_t stride = runs.front().stride;
    if (runs.size() > 1 || runs.front().extent == 0 ||
        access.getSharing(dim) != 1 ||
        (ShapedType::isStatic(stride) &&
         (stride < 1 ||
          stride >= kTmaStrideLimitBytes * 8 / storage.elementBits)))
      storage.hasPlainStrides = false;
    int64_t line = kCacheLineBits / storage.elementBits;
    storage.straddlesLines |= stride > line && stride % line != 0;
    storage.straddlesSectors |=
        stride > line && stride % (kSectorBits / storage.elementBits) != 0;
  }
  return storage;
}

/// For an operand of a `FactorRegion`, whose tiles have `rows` as their rows.
static Storage getSharedStorage(const Access &access, Dim rows,
                                bool gathersRows) {
  Storage unstaged;
  unstaged.elementBits = access.getElementBits();
  unstaged.isStaged = false;
  SmallVector<Dim, 2> dims = {Dim::K};
  if (rows == Dim::N || !gathersRows)
    dims.push_back(rows);
  // What K does not index is loaded once, ahead of the main loop.
  if (!access.uses(Dim::K) || access.getElementType().isInteger(1) ||
      (access.uses(Dim::M) && access.uses(Dim::N)) ||
      !llvm::all_of(dims, [&](Dim dim) {
        return llvm::isPowerOf2_64(access.getSharing(dim).value_or(0));
      }))
    return unstaged;

  Storage storage = getStorage(access.getUnshared(), gathersRows);
  storage.depthSharing = *access.getSharing(Dim::K);
  if (!access.uses(rows))
    storage.rowSharing = Storage::kAll;
  else if (llvm::is_contained(dims, rows))
    storage.rowSharing = *access.getSharing(rows);
  // A tile of nibbles must have whole bytes, even a tile of a usual size.
  int64_t sharing = storage.contiguous == Dim::K ? storage.depthSharing / 2
                                                 : storage.rowSharing;
  if (storage.elementBits == 4 && (storage.provenAlignment < 2 || sharing > 64))
    return unstaged;
  return storage;
}

static void setFactors(Problem &problem, ProductOpInterface op,
                       ArrayRef<Access> accesses) {
  bool gathersRows = problem.grouping.has_value();
  problem.arithmetic = {accesses[0].getElementType(),
                        accesses[1].getElementType(), op.getAccumulatorType(),
                        op.getFlags()};
  problem.b = getStorage(accesses[1], gathersRows);
  problem.sums = static_cast<int64_t>(op.getSums());
  problem.secondB = op.getOwnOperands(problem.sums - 1).front();
  Storage secondB = getStorage(accesses[problem.secondB], gathersRows);
  for (FactorRegion region : kFactorRegions) {
    Block *body = op.getBody(region);
    if (!body)
      continue;
    DenseSet<unsigned> staged;
    SmallVector<unsigned> operands = op.getOperandsOf(region);
    if (problem.sums > 1 && region != FactorRegion::DecodeA)
      operands.append(op.getOperandsOf(region, 1));
    for (unsigned operand : operands) {
      const Access &access = accesses[operand];
      Dim rows = region == FactorRegion::DecodeA || access.uses(Dim::M)
                     ? Dim::M
                     : Dim::N;
      Storage storage = getSharedStorage(access, rows, gathersRows);
      if (storage.isStaged)
        staged.insert(operand);
      if (operand == problem.secondB)
        secondB = storage;
      if (operand < 2)
        (operand ? problem.b : problem.a) = storage;
      else if (storage.isStaged && operand != problem.secondB)
        problem.sides.push_back({operand, rows, storage});
    }
    RegionCost cost = RegionCost::get(
        op, region, [&](unsigned operand) { return staged.contains(operand); });
    Type result = body->getTerminator()->getOperand(0).getType();
    if (region == FactorRegion::DecodeA)
      std::tie(problem.decodeA, problem.arithmetic.a) = std::pair(cost, result);
    else if (region == FactorRegion::DecodeB)
      std::tie(problem.decodeB, problem.arithmetic.b) = std::pair(cost, result);
    else
      problem.fold = {static_cast<int64_t>(*op.getPeriod()),
                      body->getArgument(0).getType(), cost};
  }
  problem.hasAlikeBs = secondB == problem.b;
}

static bool isEvenAlong(ArrayRef<Access> accesses, Dim dim) {
  return llvm::all_of(accesses, [&](const Access &access) {
    return access.getRuns(dim).size() < 2;
  });
}

Problem Problem::get(Operation *op) {
  SmallVector<Access> accesses = cast<IndexedOpInterface>(op).getAccesses();
  Problem problem;
  problem.grouping = getGrouping(op);
  (problem.grouping ? problem.groups : problem.batch) =
      getStaticSize(accesses, Dim::Batch);
  problem.m = getStaticSize(accesses, Dim::M);
  problem.n = getStaticSize(accesses, Dim::N);
  problem.k = getStaticSize(accesses, Dim::K);
  problem.slices = getStaticSize(accesses, Dim::Slice);
  problem.isEvenAlongM = isEvenAlong(accesses, Dim::M);
  problem.isEvenAlongN = isEvenAlong(accesses, Dim::N);
  problem.a =
      getStorage(accesses[0].getUnshared(), problem.grouping.has_value());
  if (isProduct(op))
    problem.d = getStorage(accesses.back(), problem.grouping.has_value());

  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    Type partial = accesses[0].getElementType();
    problem.kind = Kind::Reduce;
    problem.arithmetic = {partial, partial, reduce.getAccumulatorType()};
    return problem;
  }
  problem.kind = isa<PartialGemmOp>(op) ? Kind::PartialGemm : Kind::Gemm;
  setFactors(problem, cast<ProductOpInterface>(op), accesses);
  return problem;
}

Arithmetic Problem::getArithmeticBetweenFolds() const {
  if (!fold)
    return arithmetic.betweenFolds();
  return {arithmetic.a, arithmetic.b, fold->sum, arithmetic.flags};
}

int64_t Problem::getMostRowTiles(int64_t rows) const {
  // Each group may end in a tile of one row, and so may the rows without any.
  return std::min(m, (m + (groups + grouping.has_value()) * (rows - 1)) / rows);
}

int64_t Problem::getSize(Dim dim) const {
  return std::array{batch, m, n, k, slices}[llvm::to_underlying(dim)];
}

std::string Problem::describe() const {
  auto size = [](int64_t value) {
    return ShapedType::isDynamic(value) ? "?" : std::to_string(value);
  };
  auto storage = [](StringRef name, const Storage &operand) -> std::string {
    if (!operand.isStaged)
      return name.str() + " loaded singly";
    std::string text = llvm::formatv(
        "{0} along {1} by {2}{3}{4}", name,
        operand.contiguous ? getName(*operand.contiguous) : "nothing",
        operand.possibleAlignment, operand.hasPlainStrides ? "" : " in pieces",
        operand.straddlesLines ? " across cache lines" : "");
    if (operand.rowSharing > 1 || operand.depthSharing > 1)
      text += llvm::formatv(" for each {0}x{1}",
                            operand.rowSharing == Storage::kAll
                                ? "all"
                                : std::to_string(operand.rowSharing),
                            operand.depthSharing);
    return text;
  };
  std::string text = batch == 1 ? "" : size(batch) + " of ";
  text += size(m) + "x" + size(n);
  if (kind == Kind::Reduce)
    text += llvm::formatv(", {0} slices of {1} into {2}, {3}", size(slices),
                          arithmetic.a, arithmetic.sum, storage("sums", a));
  else
    text += llvm::formatv("x{0}, {1}, {2}, {3}", size(k), arithmetic.describe(),
                          storage("A", a), storage("B", b));
  for (auto [name, stored, cost] :
       {std::tuple("A", a, decodeA), std::tuple("B", b, decodeB)})
    if (cost)
      text += llvm::formatv(
          ", {0} decoded from {1} bits in {2} ops, {3:f1} each", name,
          stored.elementBits, cost->ops, cost->instructions);
  if (decodeA && decodeA->reductions)
    text += llvm::formatv(", {0} row reductions", decodeA->reductions);
  if (sums > 1)
    text += hasAlikeBs ? ", 2 sums" : ", 2 sums of unlike Bs";
  if (fold)
    text += llvm::formatv(", {0} folded every {1} in {2} ops", fold->sum,
                          fold->period, fold->cost.ops);
  for (const SideInput &side : sides)
    text += ", " +
            storage(llvm::formatv("{0}-bit input of {1}",
                                  side.storage.elementBits, getName(side.dim))
                        .str(),
                    side.storage);
  if (grouping)
    text += llvm::formatv(", {0} groups by {1}", groups,
                          stringifyGrouping(*grouping));
  if (kind == Kind::PartialGemm)
    text += ", " + size(slices) + " slices";
  return text + ", " + storage(std::to_string(d.elementBits) + "-bit D", d);
}
