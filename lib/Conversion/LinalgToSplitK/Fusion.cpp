//===- Fusion.cpp - Moves a product's consumers into its epilogue ---------===//

#include "Fusion.h"

#include "Buffers.h"
#include "Contraction.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;
using namespace mlir::splitk;

namespace {
struct Element {
  Indexing indexing;
  Value scalar;
};

/// The uses of the epilogue's values by ops that are not in it yet.
class Frontier {
public:
  explicit Frontier(const Neighbourhood &neighbourhood)
      : neighbourhood(neighbourhood) {}

  /// Returns whether `value` is now the only one with such uses.
  bool add(Value value) {
    bool isAlone = waiting.empty();
    for (Operation *user : value.getUsers()) {
      if (isSizeQuery(user))
        continue;
      std::optional<size_t> position = neighbourhood.getPosition(user);
      if (position && user->getBlock() == value.getParentBlock())
        waiting.emplace(*position, user);
      else
        isBlocked = true;
    }
    return isAlone;
  }

  /// The earliest user: none of its other operands can depend on the sum.
  Operation *takeNext() {
    if (isBlocked || waiting.empty())
      return nullptr;
    return waiting.extract(waiting.begin()).mapped();
  }

private:
  const Neighbourhood &neighbourhood;
  std::map<size_t, Operation *> waiting;
  bool isBlocked = false;
};
} // namespace

static std::optional<Element> fuseElementwise(Epilogue &epilogue,
                                              linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    const View *view = epilogue.lookup(operand.get());
    if (!view || !op.payloadUsesValueFromOperand(&operand))
      continue;
    OpOperand &output = *op.getDpsInitOperand(0);
    std::optional<Indexing> loops = solveLoops(op, operand, view->indexing);
    std::optional<Indexing> indexing =
        loops ? getIndexing(op, output, *loops) : std::nullopt;
    if (!indexing || !solveLoops(op, output, *indexing))
      return std::nullopt;
    return Element{*indexing, epilogue.evaluate(op, *loops)};
  }
  return std::nullopt;
}

static std::optional<Element> fuse(Epilogue &epilogue, LoopSpace &space,
                                   Operation *op) {
  if (isElementwise(op))
    return fuseElementwise(epilogue, cast<linalg::LinalgOp>(op));
  if (!isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return std::nullopt;
  View source = *epilogue.lookup(op->getOperand(0));
  std::optional<Indexing> indexing =
      stepForward(space, op->getOpOperand(0), source.indexing);
  if (!indexing)
    return std::nullopt;
  return Element{*indexing, epilogue.read(source)};
}

LogicalResult splitk::fuseConsumer(Epilogue &epilogue, LoopSpace &space,
                                   Operation *op) {
  std::optional<Element> element = fuse(epilogue, space, op);
  if (!element || !element->scalar || !epilogue.isWithinLimits())
    return failure();
  epilogue.define({op->getResult(0), element->indexing}, element->scalar);
  return success();
}

std::optional<Output>
splitk::fuseConsumers(Epilogue &epilogue, LoopSpace &space,
                      const Dimensions &dims,
                      const Neighbourhood &neighbourhood, ValueRange starts,
                      SmallVectorImpl<Operation *> &fused) {
  Frontier frontier(neighbourhood);
  for (Value start : starts)
    frontier.add(start);
  std::optional<Output> last;
  while (Operation *op = frontier.takeNext()) {
    if (failed(fuseConsumer(epilogue, space, op)))
      break;
    View view = *epilogue.lookup(op->getResult(0));
    fused.push_back(op);
    // A reshape at the end stays what it is, a view.
    if (frontier.add(view.value) && isa<linalg::LinalgOp>(op) &&
        dims.canIndex(view))
      last = {cast<linalg::LinalgOp>(op), view.indexing, epilogue.read(view)};
  }
  return last;
}

/// Whether `op` gives the same result if it joins ops that read and write these
/// buffers. If so, adds its own to them.
static bool addBuffers(linalg::LinalgOp op, SmallVectorImpl<Value> &read,
                       SetVector<Value> &written) {
  Value output = op.getDpsInits().front();
  auto avoidsOutput = [&](Value buffer) { return areDisjoint(buffer, output); };
  if (!written.contains(output) && !(llvm::all_of(read, avoidsOutput) &&
                                     llvm::all_of(written, avoidsOutput)))
    return false;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (written.contains(input->get()))
      continue;
    // If a broadcast input overlapped the output, `op` would race with itself.
    bool isBroadcast = !solveLoops(op, *input, Indexing(op.getRank(input)));
    for (Value buffer : written)
      if (!areDisjoint(input->get(), buffer) &&
          !(isBroadcast && buffer == output))
        return false;
    read.push_back(input->get());
  }
  written.insert(output);
  return true;
}

Output splitk::fuseBufferConsumers(Epilogue &epilogue, const LoopSpace &space,
                                   const Dimensions &dims,
                                   const Neighbourhood &neighbourhood,
                                   Output start, SmallVector<Value> read) {
  linalg::LinalgOp op = start.op;
  SetVector<Value> written;
  written.insert(op.getDpsInits().front());
  epilogue.define({written.front(), start.indexing}, start.scalar);
  auto isEarlier = [&](Operation *user) {
    std::optional<size_t> position = neighbourhood.getPosition(user);
    return isa<linalg::LinalgOp>(user) && position &&
           position <= neighbourhood.getPosition(op);
  };

  Output last = std::move(start);
  while ((op = getNextAccess(op)) && isElementwise(op) &&
         addBuffers(op, read, written)) {
    std::optional<Element> element = fuseElementwise(epilogue, op);
    if (!element || !element->scalar || !epilogue.isWithinLimits())
      break;
    View view = {op.getDpsInits().front(), element->indexing};
    if (const View *before = epilogue.lookup(view.value);
        before && !space.areEqual(before->indexing, view.indexing))
      break;
    epilogue.define(view, element->scalar);
    auto isSettled = [&](Value buffer) {
      return buffer == view.value ||
             (buffer.getParentBlock() == op->getBlock() &&
              isPrivateTo(buffer, isEarlier));
    };
    if (llvm::all_of(written, isSettled) && dims.canIndex(view))
      last = {op, element->indexing, element->scalar};
  }
  return last;
}
