//===- Neighbourhood.cpp - The ops around the contractions ----------------===//

#include "Neighbourhood.h"

#include "Buffers.h"
#include "Contraction.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::splitk;

static bool isContraction(Operation *op) {
  auto structured = dyn_cast_if_present<linalg::LinalgOp>(op);
  return structured && looksLikeProduct(structured);
}

static bool holdsContraction(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isContraction(op) ? WalkResult::interrupt()
                                 : WalkResult::advance();
      })
      .wasInterrupted();
}

Neighbourhood::Neighbourhood(Operation *root) {
  root->walk([&](Operation *op) {
    positions.try_emplace(op, positions.size());
    if ((isElementwise(op) ||
         isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op)) &&
        llvm::any_of(op->getOperands(), [&](Value operand) {
          return isContraction(operand.getDefiningOp()) ||
                 followsProduct(operand.getDefiningOp());
        }))
      followers.insert(op);
  });
}

std::optional<size_t> Neighbourhood::getPosition(Operation *op) const {
  auto found = positions.find(op);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

void Neighbourhood::forget(Operation *op) {
  op->walk([&](Operation *inner) {
    positions.erase(inner);
    followers.erase(inner);
  });
}

bool splitk::isSizeQuery(Operation *user) {
  auto dim = dyn_cast<tensor::DimOp>(user);
  return dim && dim.getSpeculatability() == Speculation::Speculatable;
}

/// Answers the users of `op`, all of them size queries, from its operands.
static LogicalResult answerSizeQueries(RewriterBase &rewriter, Operation *op) {
  if (op->use_empty())
    return success();
  if (op->getNumResults() != 1)
    return failure();
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(op)) {
    rewriter.replaceAllUsesWith(op->getResult(0), writer.getDpsInits().front());
    return success();
  }
  rewriter.setInsertionPoint(op);
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(rewriter, op, shapes)))
    return failure();
  for (Operation *user : op->getUsers()) {
    OpFoldResult size =
        shapes[0][*cast<tensor::DimOp>(user).getConstantIndex()];
    rewriter.replaceAllOpUsesWith(
        user, getValueOrCreateConstantIndexOp(rewriter, user->getLoc(), size));
  }
  return success();
}

/// Whether `op` makes a buffer that nothing reads.
static bool isUnreadBuffer(Operation *op) {
  return op->getNumResults() == 1 &&
         isPrivateTo(op->getResult(0), [&](Operation *user) {
           return isElementwise(user) &&
                  cast<linalg::LinalgOp>(user).getDpsInits().front() ==
                      op->getResult(0);
         });
}

void Neighbourhood::replace(RewriterBase &rewriter, ArrayRef<Operation *> ops,
                            ValueRange results, ArrayRef<Operation *> fused) {
  SetVector<Operation *> candidates(fused.begin(), fused.end());
  auto retire = [&](Operation *dead) {
    dead->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (Operation *producer = operand.getDefiningOp();
            producer && !dead->isAncestor(producer))
          candidates.insert(producer);
    });
    candidates.remove(dead);
    forget(dead);
  };
  auto erase = [&](Operation *dead) {
    retire(dead);
    rewriter.eraseOp(dead);
  };
  retire(ops.back());
  rewriter.replaceOp(ops.back(), results);
  llvm::for_each(ops.drop_back(), erase);

  while (!candidates.empty()) {
    Operation *next = candidates.pop_back_val();
    bool isDead = llvm::all_of(next->getUsers(), isSizeQuery) &&
                  wouldOpBeTriviallyDead(next) &&
                  (!next->getNumRegions() || isa<linalg::LinalgOp>(next)) &&
                  (!holdsContraction(next) || llvm::is_contained(fused, next));
    if (!isUnreadBuffer(next) &&
        !(isDead && succeeded(answerSizeQueries(rewriter, next))))
      continue;
    while (!next->use_empty())
      erase(*next->user_begin());
    erase(next);
  }
}

SmallVector<Operation *> splitk::getOpsNeededFor(Value wanted, Block &body) {
  DenseSet<Value> needed = {wanted};
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(body))
    if (llvm::any_of(op.getResults(),
                     [&](Value result) { return needed.contains(result); })) {
      needed.insert_range(op.getOperands());
      ops.push_back(&op);
    }
  return llvm::to_vector(llvm::reverse(ops));
}
