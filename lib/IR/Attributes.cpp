//===- Attributes.cpp - The plan and other attributes ---------------------===//

#include "splitk/IR/Dialect.h"
#include "splitk/IR/Limits.h"
#include "splitk/Mma/Family.h"
#include "splitk/Target/Chip.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/ADT/bit.h"

using namespace mlir;
using namespace mlir::splitk;

static FailureOr<TileShape> parseTileShape(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t, 3> extents;
  if (parser.parseDimensionList(extents, /*allowDynamic=*/false,
                                /*withTrailingX=*/false))
    return failure();
  if (extents.size() != 3)
    return parser.emitError(loc)
           << "expected three extents, such as 64x16x128; got "
           << extents.size();
  return TileShape{extents[0], extents[1], extents[2]};
}

static FailureOr<std::optional<TileShape>> parseShapePin(AsmParser &parser) {
  FailureOr<TileShape> shape = parseTileShape(parser);
  if (failed(shape))
    return failure();
  return std::optional(*shape);
}

static FailureOr<const MmaFamily *> parseFamily(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  for (const MmaFamily *family : MmaFamily::getAll())
    if (family->getName() == name)
      return family;
  return parser.emitError(loc)
         << "unknown instruction family '" << name << "'; the families are "
         << llvm::map_to_vector(MmaFamily::getAll(),
                                std::mem_fn(&MmaFamily::getName));
}

#include "splitk/IR/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "splitk/IR/Attributes.cpp.inc"

void SplitKDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "splitk/IR/Attributes.cpp.inc"
      >();
}

namespace {
/// Checks the fields of an attribute one by one, and reports the first fault.
class FieldChecker {
public:
  explicit FieldChecker(function_ref<InFlightDiagnostic()> emitError)
      : emitError(emitError) {}

  void count(const Twine &name, std::optional<int64_t> value, int64_t limit) {
    if (valid && value && (*value < 1 || *value > limit))
      fail() << name << " must be from 1 to " << limit << ", got " << *value;
  }

  void powerOfTwo(const Twine &name, std::optional<int64_t> value,
                  int64_t limit) {
    count(name, value, limit);
    if (valid && value && !llvm::isPowerOf2_64(*value))
      fail() << name << " must be a power of two, such as "
             << llvm::bit_floor<uint64_t>(*value) << "; got " << *value;
  }

  void extent(const Twine &name, int64_t value) {
    count(name, value, kMaxTileExtent);
    if (valid && !llvm::isPowerOf2_64(value) && !isUnevenExtent(value))
      fail() << name << " must be a power of two, such as "
             << llvm::bit_floor<uint64_t>(value)
             << ", or a multiple of 8 up to 256; got " << value;
  }

  void shape(StringRef name, std::optional<TileShape> value) {
    if (!value)
      return;
    extent(name + "'s M", value->m);
    extent(name + "'s N", value->n);
    powerOfTwo(name + "'s K", value->k, kMaxTileExtent);
  }

  LogicalResult getResult() const { return success(valid); }

private:
  InFlightDiagnostic fail() {
    valid = false;
    return emitError();
  }

  function_ref<InFlightDiagnostic()> emitError;
  bool valid = true;
};
} // namespace

using PlanFields = splitk::detail::PlanAttrStorage::KeyTy;

static PlanAttr getPlan(MLIRContext *context, const PlanFields &fields) {
  return std::apply(
      [&](auto... field) { return PlanAttr::get(context, field...); }, fields);
}

PlanAttr PlanAttr::getOpen(MLIRContext *context) {
  return getPlan(context, PlanFields());
}

PlanAttr PlanAttr::fillFrom(PlanAttr other) const {
  if (!other)
    return *this;
  auto fill = [&](auto... own) {
    return std::apply(
        [&](auto... others) { return PlanFields(own ? own : others...); },
        other.getImpl()->getAsKey());
  };
  return getPlan(getContext(), std::apply(fill, getImpl()->getAsKey()));
}

PlanAttr PlanAttr::withPartitions(int64_t partitions) const {
  detail::PlanAttrStorage fields = *getImpl();
  fields.partitions = partitions;
  return getPlan(getContext(), fields.getAsKey());
}

PlanAttr PlanAttr::withConstantB(bool constantB) const {
  detail::PlanAttrStorage fields = *getImpl();
  fields.constant_b = constantB;
  return getPlan(getContext(), fields.getAsKey());
}

// NOLINTBEGIN(readability-identifier-naming): ODS names the parameters.
LogicalResult PlanAttr::verify(
    function_ref<InFlightDiagnostic()> emitError, StringAttr chip,
    const MmaFamily *, std::optional<Fill>, std::optional<bool>,
    std::optional<TileShape> block, std::optional<TileShape> warp,
    std::optional<TileShape> instruction, std::optional<int64_t> stages,
    std::optional<int64_t> alignment_a, std::optional<int64_t> alignment_b,
    std::optional<int64_t> alignment_d, std::optional<Slicing>,
    std::optional<int64_t> partitions, std::optional<int64_t> blocks,
    std::optional<Combine>, std::optional<int64_t> cluster_size,
    std::optional<int64_t> multicast_m, std::optional<int64_t> multicast_n,
    std::optional<BlockOrder>, std::optional<int64_t> swizzle,
    std::optional<Overlap>, std::optional<bool> promote,
    std::optional<int64_t> period, std::optional<int64_t> n_partitions,
    std::optional<bool>, std::optional<bool>, std::optional<bool>,
    std::optional<int64_t> reduce_rows, std::optional<int64_t> reduce_columns,
    std::optional<int64_t> reduce_width,
    std::optional<int64_t> partitions_per_stage) {
  // NOLINTEND(readability-identifier-naming)
  if (chip && !lookupChip(chip))
    return emitError() << describeUnknownChip(chip);
  if (period && promote == false)
    return emitError() << "period = " << *period << " is for promote = true";

  FieldChecker check(emitError);
  check.shape("block", block);
  check.shape("warp", warp);
  check.shape("instruction", instruction);
  check.count("stages", stages, kMaxStages);
  check.powerOfTwo("alignment_a", alignment_a, kMaxAlignment);
  check.powerOfTwo("alignment_b", alignment_b, kMaxAlignment);
  check.powerOfTwo("alignment_d", alignment_d, kMaxAlignment);
  check.count("partitions", partitions, kMaxPartitions);
  check.count("blocks", blocks, kMaxPartitions);
  check.count("cluster_size", cluster_size, kMaxClusterSize);
  check.powerOfTwo("multicast_m", multicast_m, kMaxMulticast);
  check.powerOfTwo("multicast_n", multicast_n, kMaxMulticast);
  check.count("swizzle", swizzle, kMaxTileExtent);
  check.powerOfTwo("period", period, kMaxTileExtent);
  check.count("n_partitions", n_partitions, kMaxTileExtent / 8);
  check.powerOfTwo("reduce_rows", reduce_rows, kMaxTileExtent);
  check.powerOfTwo("reduce_columns", reduce_columns, kMaxTileExtent);
  check.powerOfTwo("reduce_width", reduce_width, kMaxAlignment);
  check.count("partitions_per_stage", partitions_per_stage,
              kMaxPartitionsPerStage);
  return check.getResult();
}

LogicalResult
TileShapeAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                      TileShape value) {
  FieldChecker check(emitError);
  check.shape("a shape", value);
  return check.getResult();
}

Attribute TileShapeAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  FailureOr<TileShape> shape;
  if (parser.parseLess() || failed(shape = parseTileShape(parser)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<TileShapeAttr>(loc, parser.getContext(), *shape);
}

void TileShapeAttr::print(AsmPrinter &printer) const {
  printer.getStream() << '<' << getValue() << '>';
}

LogicalResult MmaAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                              const MmaFamily *, TileShape shape) {
  return TileShapeAttr::verify(emitError, shape);
}

Attribute MmaAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  FailureOr<const MmaFamily *> family;
  FailureOr<TileShape> shape;
  if (parser.parseLess() || failed(family = parseFamily(parser)) ||
      parser.parseComma() || failed(shape = parseTileShape(parser)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<MmaAttr>(loc, parser.getContext(), *family, *shape);
}

void MmaAttr::print(AsmPrinter &printer) const {
  printer.getStream() << '<' << getFamily()->getName() << ", " << getShape()
                      << '>';
}
