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
static constexpr uint64_t kVersion = 2;

namespace {
struct Version : DialectVersion {
  explicit Version(uint64_t number) : number(number) {}
  uint64_t number;
};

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
    if (number <= kVersion)
      return std::make_unique<Version>(number);
    reader.emitError() << "the splitk dialect has version " << number
                       << " here, and this release reads up to " << kVersion;
    return nullptr;
  }
};
} // namespace

void SplitKDialect::registerBytecode() {
  addInterfaces<SplitKBytecodeInterface>();
}

/// Calls `visit` on the attributes that `version` stores, until that fails.
template <typename Properties, typename Visit>
static bool visitStored(Properties &all, uint64_t version, Visit visit) {
  auto since = [&](uint64_t first, auto &...attributes) {
    return version < first || (visit(attributes) && ...);
  };
  if constexpr (std::is_same_v<Properties, ReduceOp::Properties>) {
    return since(0, all.indexing_maps, all.initial, all.plan) &&
           since(1, all.grouping);
  } else {
    bool succeeds = since(0, all.flags, all.indexing_maps, all.plan) &&
                    since(1, all.grouping, all.period);
    if constexpr (std::is_same_v<Properties, GemmOp::Properties>)
      succeeds = succeeds && since(2, all.sums);
    return succeeds;
  }
}

template <typename OpTy>
static LogicalResult read(DialectBytecodeReader &reader,
                          OperationState &state) {
  FailureOr<const DialectVersion *> version =
      reader.getDialectVersion<SplitKDialect>();
  return success(visitStored(
      state.getOrAddProperties<typename OpTy::Properties>(),
      failed(version) ? 0 : static_cast<const Version *>(*version)->number,
      [&](auto &attribute) {
        return succeeded(reader.readOptionalAttribute(attribute));
      }));
}

template <typename OpTy>
static void write(DialectBytecodeWriter &writer, OpTy op) {
  visitStored(op.getProperties(), kVersion, [&](Attribute attribute) {
    writer.writeOptionalAttribute(attribute);
    return true;
  });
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
