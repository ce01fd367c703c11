//===- Types.cpp - What passes between the parts of a kernel --------------===//

#include "splitk/IR/Dialect.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;

#define GET_TYPEDEF_CLASSES
#include "splitk/IR/Types.cpp.inc"

void SplitKDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "splitk/IR/Types.cpp.inc"
      >();
}

bool splitk::isStorable(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1, 4, 8, 16, 32, 64},
                              type.getIntOrFloatBitWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type,
             Float8E4M3FNType, Float8E5M2Type>(type);
}

Type splitk::getStorageElementType(Type element) {
  return element.getIntOrFloatBitWidth() <= 8
             ? IntegerType::get(element.getContext(), 8)
             : element;
}

MemRefType splitk::getSharedMemoryType(ArrayRef<int64_t> shape, Type element) {
  return MemRefType::get(
      shape, element, MemRefLayoutAttrInterface(),
      gpu::AddressSpaceAttr::get(element.getContext(),
                                 gpu::AddressSpace::Workgroup));
}

//===----------------------------------------------------------------------===//
// Tiles in registers
//===----------------------------------------------------------------------===//

TileType TileType::get(Type elementType, const TileLayout &layout) {
  uint32_t last =
      (layout.registers + layout.getThreads() + layout.blocks).getOutputBits();
  return get(elementType.getContext(), getRow(last) + 1, getColumn(last) + 1,
             elementType, layout);
}

static bool isTileExtent(int64_t extent) {
  return extent > 0 && extent <= kMaxTileExtent && llvm::isPowerOf2_64(extent);
}

static bool isTileElement(Type type) {
  return isStorable(type) && !type.isInteger(1);
}

static LogicalResult verifyShape(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t rows, int64_t columns, Type element) {
  if (!isTileExtent(rows) || !isTileExtent(columns))
    return emitError() << "a tile's extents must be powers of two up to "
                       << kMaxTileExtent << ", got " << rows << "x" << columns;
  if (!isTileElement(element))
    return emitError() << "a tile holds the types of operands but for i1, got "
                       << element;
  return success();
}

/// Reads as far as the type of the elements in `<16x8xf32`.
static ParseResult parseShape(AsmParser &parser,
                              SmallVectorImpl<int64_t> &extents,
                              Type &element) {
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseLess() ||
      parser.parseDimensionList(extents, /*allowDynamic=*/false) ||
      parser.parseType(element))
    return failure();
  if (extents.size() != 2 || !isTileExtent(extents[1]) ||
      !(isTileExtent(extents[0]) || isUnevenExtent(extents[0])) ||
      !isTileElement(element))
    return parser.emitError(loc)
           << "expected two powers of two up to " << kMaxTileExtent
           << " (or, in shared memory, rows in eights below 256) and an "
              "operand's type other than i1, as in 16x8xf32";
  return success();
}

LogicalResult TileType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t rows, int64_t columns, Type elementType,
                               TileLayout layout) {
  if (failed(verifyShape(emitError, rows, columns, elementType)))
    return failure();
  if (layout.lanes.getNumBits() != kLaneBits)
    return emitError() << "a warp has " << kLaneBits << " lane bits, got "
                       << layout.lanes.getNumBits();
  if (layout.registers.getNumBits() > llvm::Log2_64(kMaxTileElements) ||
      layout.getThreads().getNumBits() > llvm::Log2_64(kMaxThreads) ||
      layout.blocks.getNumBits() > llvm::Log2_64(kMaxClusterSize))
    return emitError() << "a tile may span " << kMaxTileElements
                       << " registers, " << kMaxThreads << " threads and "
                       << kMaxClusterSize << " blocks";
  if (!layout.covers(rows, columns))
    return emitError() << "the layout must list each power of two below "
                       << rows << " once as a row and each below " << columns
                       << " once as a column, and no register as [0, 0]";
  return success();
}

static ParseResult parseBases(AsmParser &parser, LinearMap &map) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    uint16_t row = 0, column = 0;
    if (parser.parseLSquare() || parser.parseInteger(row) ||
        parser.parseComma() || parser.parseInteger(column) ||
        parser.parseRSquare())
      return failure();
    map += {row * kRow + column};
    return success();
  });
}

/// One warp's layout for the operand of `instruction` that `role` names,
/// repeated to fill the tile.
static std::optional<TileLayout> expandMmaLayout(StringRef role,
                                                 TileShape instruction,
                                                 ArrayRef<int64_t> extents,
                                                 unsigned elementBits) {
  TileLayout layout;
  if (role == "mma_a")
    layout = getMmaInputLayout(instruction.m, instruction.k, elementBits);
  else if (role == "mma_b")
    layout = getMmaInputLayout(instruction.n, instruction.k, elementBits);
  else if (role == "mma_sum" || role == "mma_sum_row_major")
    layout = getMmaSumLayout(instruction);
  else
    return std::nullopt;

  uint32_t covered = (layout.registers + layout.lanes).getOutputBits();

  // The verifier refuses the rows that only shared memory may have.
  LinearMap rows =
      LinearMap::strided(getPaddedExtent(extents[0]), kRow).without(covered);
  LinearMap columns = LinearMap::strided(extents[1], kColumn).without(covered);
  layout.registers +=
      role == "mma_sum_row_major" ? columns + rows : rows + columns;
  return layout;
}

Type TileType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t, 2> extents;
  Type element;
  if (parseShape(parser, extents, element))
    return {};

  TileLayout layout;
  while (succeeded(parser.parseOptionalComma())) {
    StringRef key;
    if (parser.parseKeyword(&key))
      return {};
    if (auto *map = llvm::StringSwitch<LinearMap *>(key)
                        .Case("registers", &layout.registers)
                        .Case("lanes", &layout.lanes)
                        .Case("warps", &layout.warps)
                        .Case("blocks", &layout.blocks)
                        .Default(nullptr)) {
      if (parser.parseEqual() || parseBases(parser, *map))
        return {};
      continue;
    }
    auto instruction =
        cast_or_null<TileShapeAttr>(TileShapeAttr::parse(parser, Type()));
    if (!instruction)
      return {};
    std::optional<TileLayout> expanded = expandMmaLayout(
        key, instruction.getValue(), extents, element.getIntOrFloatBitWidth());
    if (!expanded) {
      parser.emitError(loc) << "expected mma_a, mma_b, mma_sum or "
                               "mma_sum_row_major, got '"
                            << key << "'";
      return {};
    }
    layout = *expanded;
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<TileType>(loc, parser.getContext(), extents[0],
                                     extents[1], element, layout);
}

void TileType::print(AsmPrinter &printer) const {
  printer << '<' << getRows() << 'x' << getColumns() << 'x' << getElementType();
  auto printBases = [&](StringRef key, const LinearMap &map) {
    if (!map.getNumBits())
      return;
    printer << ", " << key << " = [";
    llvm::interleaveComma(map.getBases(), printer, [&](uint32_t basis) {
      printer << '[' << getRow(basis) << ", " << getColumn(basis) << ']';
    });
    printer << ']';
  };
  printBases("registers", getLayout().registers);
  printBases("lanes", getLayout().lanes);
  printBases("warps", getLayout().warps);
  printBases("blocks", getLayout().blocks);
  printer << '>';
}

//===----------------------------------------------------------------------===//
// Tiles in shared memory
//===----------------------------------------------------------------------===//

SharedType SharedType::get(Type elementType, const Boxes &boxes) {
  return get(elementType.getContext(), boxes.rows, boxes.columns, elementType,
             boxes.getOffsets(), /*boxed=*/true, boxes.transposed);
}

Boxes SharedType::getBoxes() const {
  assert(getBoxed() && "the layout is not the hardware's");
  return {getRows(), getColumns(), getElementType().getIntOrFloatBitWidth(),
          getTransposed()};
}

int64_t SharedType::getBytes() const {
  return llvm::divideCeil(
      getRows() * getColumns() * getElementType().getIntOrFloatBitWidth(), 8);
}

MemRefType SharedType::getBufferType() const {
  Type stored = getStorageElementType(getElementType());
  return getSharedMemoryType(getBytes() * 8 / stored.getIntOrFloatBitWidth(),
                             stored);
}

LogicalResult SharedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t rows, int64_t columns,
                                 Type elementType, LinearMap offsets,
                                 bool boxed, bool) {
  if (boxed && isUnevenExtent(rows))
    return verifyShape(emitError, getPaddedExtent(rows), columns, elementType);
  if (failed(verifyShape(emitError, rows, columns, elementType)))
    return failure();
  LinearMap used =
      (LinearMap::strided(rows, kRow) + LinearMap::strided(columns, kColumn))
          .then(offsets);
  bool fills = used == used.compact() &&
               used.getNumBits() == offsets.compact().getNumBits();
  for (int64_t offset = 1; offset < rows * columns; offset *= 2)
    fills = fills && used.solve(offset);
  if (!fills)
    return emitError() << "the offsets must give each of the " << rows << "x"
                       << columns << " elements its own place below "
                       << rows * columns;
  return success();
}

static ParseResult parseOffsets(AsmParser &parser, StringRef key,
                                LinearMap &map) {
  return failure(
      parser.parseKeyword(key) || parser.parseEqual() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        map += {0};
        return parser.parseInteger(map[map.getNumBits() - 1]);
      }));
}

Type SharedType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t, 2> extents;
  Type element;
  if (parseShape(parser, extents, element) || parser.parseComma())
    return {};
  if (failed(parser.parseOptionalKeyword("swizzle"))) {
    LinearMap rows, columns;
    if (parseOffsets(parser, "rows", rows) || parser.parseComma() ||
        parseOffsets(parser, "columns", columns) || parser.parseGreater())
      return {};
    return parser.getChecked<SharedType>(
        loc, parser.getContext(), extents[0], extents[1], element,
        byPosition(rows, columns), false, false);
  }

  int64_t swizzle = 0;
  if (parser.parseEqual() || parser.parseInteger(swizzle))
    return {};
  Boxes boxes = {extents[0], extents[1], element.getIntOrFloatBitWidth(),
                 succeeded(parser.parseOptionalComma())};
  if ((boxes.transposed && parser.parseKeyword("transposed")) ||
      parser.parseGreater())
    return {};
  if (!boxes.exist() || swizzle != boxes.getSwizzleBytes()) {
    parser.emitError(loc)
        << "a swizzle spans a line's first 32 to 128 bytes, in 8 or more "
           "lines of whole bytes; got "
        << swizzle << " for " << boxes.getLines() << " lines of "
        << boxes.getLineLength() << " " << element;
    return {};
  }
  return get(element, boxes);
}

void SharedType::print(AsmPrinter &printer) const {
  printer << '<' << getRows() << 'x' << getColumns() << 'x' << getElementType();
  auto getBases = [&](int64_t extent, uint32_t unit) {
    return LinearMap::strided(extent, unit).then(getOffsets());
  };
  if (getBoxed())
    printer << ", swizzle = " << getBoxes().getSwizzleBytes()
            << (getTransposed() ? ", transposed" : "");
  else
    printer << ", rows = [" << getBases(getRows(), kRow).getBases()
            << "], columns = [" << getBases(getColumns(), kColumn).getBases()
            << ']';
  printer << '>';
}

RingLayout RingType::getLayout() const {
  auto describe = [](SharedType tile) -> RingLayout::Tile {
    return {tile.getBytes(), tile.getBoxed()};
  };
  return {llvm::map_to_vector(getTiles(), describe), getStages(),
          /*hasBarriers=*/getFill() == Fill::Tma};
}

LogicalResult RingType::verify(function_ref<InFlightDiagnostic()> emitError,
                               Fill fill, int64_t stages,
                               ArrayRef<SharedType> tiles) {
  if (stages < 1 || stages > kMaxStages)
    return emitError() << "a ring has 1 to " << kMaxStages << " stages, got "
                       << stages;
  if (fill == Fill::Tma && (tiles.empty() || !tiles.front().getBoxed()))
    return emitError() << "TMA only fills tiles with a swizzle, got " << tiles;
  return success();
}
