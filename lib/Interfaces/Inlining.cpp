//===- Inlining.cpp - splitk ops may be inlined ---------------------------===//

#include "splitk/IR/Dialect.h"
#include "splitk/Interfaces/ExternalModels.h"

#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::splitk;

namespace {
struct InlinerModel : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void splitk::registerInlinerExtension(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, SplitKDialect *dialect) {
    dialect->addInterfaces<InlinerModel>();
  });
}
