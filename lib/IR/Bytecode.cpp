//===- Bytecode.cpp - Stored ops of every release -------------------------===//
//
// ODS would encode whichever attributes an op has today. The ops that users
// store list theirs here, by the version of the dialect that brought them.
//
//===----------------------------------------------------------------------===//

#include "splitk/IR/GemmOps.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace mlir::splitk;

/// Version 0 was never written down.
static constexpr uint64_t kVersion = 1;

namespace {
struct Version : DialectVersion {};

struct SplitKBytecodeInterface : BytecodeDialectInterface {
  explicit SplitKBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(kVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number == kVersion)
      return std::make_unique<Version>();
    reader.emitError() << "the splitk dialect has version " << number
                       << " here, and this release reads up to " << kVersion;
    return nullptr;
  }
};
} // namespace

void SplitKDialect::registerBytecode() {
  addInterfaces<SplitKBytecodeInterface>();
}

/// The attributes of version 0, and those of version 1.
template <typename Properties>
static auto getStored(Properties &all) {
  if constexpr (std::is_same_v<Properties, ReduceOp::Properties>)
    return std::pair(std::tie(all.indexing_maps, all.initial, all.plan),
                     std::tie(all.grouping));
  else
    return std::pair(std::tie(all.flags, all.indexing_maps, all.plan),
                     std::tie(all.grouping, all.period));
}

template <typename OpTy>
static LogicalResult read(DialectBytecodeReader &reader,
                          OperationState &state) {
  auto [first, later] =
      getStored(state.getOrAddProperties<typename OpTy::Properties>());
  auto readAll = [&](auto &...attributes) {
    return (succeeded(reader.readOptionalAttribute(attributes)) && ...);
  };
  return success(std::apply(readAll, first) &&
                 (failed(reader.getDialectVersion<SplitKDialect>()) ||
                  std::apply(readAll, later)));
}

template <typename OpTy>
static void write(DialectBytecodeWriter &writer, OpTy op) {
  auto [first, later] = getStored(op.getProperties());
  std::apply(
      [&](auto &...attributes) {
        (writer.writeOptionalAttribute(attributes), ...);
      },
      std::tuple_cat(first, later));
}

LogicalResult GemmOp::readProperties(DialectBytecodeReader &reader,
                                     OperationState &state) {
  return read<GemmOp>(reader, state);
}
void GemmOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, *this);
}

LogicalResult PartialGemmOp::readProperties(DialectBytecodeReader &reader,
                                            OperationState &state) {
  return read<PartialGemmOp>(reader, state);
}
void PartialGemmOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, *this);
}

LogicalResult ReduceOp::readProperties(DialectBytecodeReader &reader,
                                       OperationState &state) {
  return read<ReduceOp>(reader, state);
}
void ReduceOp::writeProperties(DialectBytecodeWriter &writer) {
  write(writer, *this);
}
