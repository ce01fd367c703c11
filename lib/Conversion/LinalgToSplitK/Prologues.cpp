//===- Prologues.cpp - Moves what feeds A into the products ---------------===//

#include "Prologues.h"

#include "Contraction.h"
#include "Decode.h"

#include "splitk/IR/Problem.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::splitk;

static bool isView(Operation *op) {
  return isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op);
}

/// A gather would cost a prologue a load from memory for each element.
static bool suitsPrologue(Operation *op) {
  if (isa<tensor::ConcatOp>(op))
    return true;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.hasPureTensorSemantics() &&
         !looksLikeProduct(structured) &&
         structured.getBlock()->getOps<tensor::ExtractOp>().empty();
}

namespace {
/// The ops that nothing needs once some products compute their own A. At first
/// all of those are taken to do so.
class Savings {
public:
  explicit Savings(ArrayRef<GemmOp> products);

  bool contains(Operation *op) const { return ops.contains(op); }
  /// Notes that `value` stays in memory. Returns whether that takes a kernel
  /// which had been saved.
  bool keep(Value value);

private:
  DenseSet<Operation *> ops;
};

/// A `decode_a` that belongs to no op yet. The first input is what A stores.
struct Decode {
  SmallVector<Input> inputs;
  std::unique_ptr<Region> region;
};
} // namespace

Savings::Savings(ArrayRef<GemmOp> products) {
  DenseSet<OpOperand *> factors;
  SetVector<Block *> blocks;
  for (GemmOp product : products) {
    factors.insert(&product.getAMutable());
    blocks.insert(product->getBlock());
  }
  for (Block *block : blocks) {
    auto goes = [&](OpOperand &use) {
      Operation *user = use.getOwner();
      return isSizeQuery(user) || (user->getBlock() == block &&
                                   (contains(user) || factors.contains(&use)));
    };
    for (Operation &op : llvm::reverse(*block))
      if ((isView(&op) || suitsPrologue(&op)) &&
          llvm::all_of(op.getUses(), goes))
        ops.insert(&op);
  }
}

bool Savings::keep(Value value) {
  bool takesKernel = false;
  SmallVector<Value> needed = {value};
  while (!needed.empty()) {
    Operation *op = needed.pop_back_val().getDefiningOp();
    if (!ops.erase(op))
      continue;
    takesKernel |= !isView(op);
    llvm::append_range(needed, op->getOperands());
  }
  return takesKernel;
}

static Indices getIndicesOfA(GemmOp gemm) {
  SmallVector<Access> accesses = cast<IndexedOpInterface>(*gemm).getAccesses();
  Indices indices(cast<ShapedType>(gemm.getA().getType()).getRank());
  for (Dim dim : kDims)
    for (const Piece &piece : accesses.front().getPieces(dim))
      indices[piece.axis] =
          Digit{dim, getStaticSize(accesses, dim), piece.divisor,
                piece.wraps ? piece.extent : 0};
  return indices;
}

/// Whether `input` has an element for each k, and so tells the size of K.
static bool spansDepth(const Input &input, int64_t k) {
  SmallVector<Digit> digits =
      llvm::filter_to_vector(getDigits(input.indices), [](const Digit &digit) {
        return digit.isOf(Dim::K);
      });
  llvm::sort(digits, [](const Digit &x, const Digit &y) {
    return x.divisor < y.divisor;
  });
  int64_t next = 1;
  for (const Digit &digit : digits) {
    if (digit.divisor != next)
      return false;
    next *= digit.modulus;
  }
  return next == 0 || next == k;
}

static Prologue measure(const Problem &problem, Block &body,
                        ArrayRef<Input> inputs) {
  Prologue prologue = {ShapedType::kDynamic, problem.k, 0, 0};
  if (ShapedType::isStatic(problem.batch) && ShapedType::isStatic(problem.m))
    prologue.rows = problem.batch * problem.m;
  DenseSet<Value> alongK;
  for (auto [input, argument] : llvm::zip(inputs, body.getArguments()))
    if (getSharing(getDigits(input.indices), Dim::K))
      alongK.insert(argument);
  for (Operation &op : body.without_terminator()) {
    auto index = dyn_cast<IndexOp>(op);
    if (isa<RowReduceOp>(op)) {
      ++prologue.reductions;
    } else if ((index && index.getDim() == Dim::K) ||
               llvm::any_of(op.getOperands(), [&](Value value) {
                 return alongK.contains(value);
               })) {
      alongK.insert(op.getResult(0));
      ++prologue.instructions;
    }
  }
  return prologue;
}

static std::optional<Decode>
createDecode(GemmOp gemm, const Savings &savings,
             const Neighbourhood &neighbourhood,
             function_ref<bool(const Prologue &)> isWanted) {
  Operation *kernel = gemm.getA().getDefiningOp();
  while (isView(kernel) && savings.contains(kernel))
    kernel = kernel->getOperand(0).getDefiningOp();
  if (!savings.contains(kernel))
    return std::nullopt;

  // What stays in memory is read from there, unless it is only a wider copy.
  auto takes = [&](Operation *op) {
    Widening unused;
    return savings.contains(op) ||
           !isa<linalg::LinalgOp, tensor::ConcatOp>(op) || isCopy(op, unused);
  };
  Problem problem = Problem::get(gemm);
  Inliner inliner(neighbourhood, gemm.getLoc());
  inliner.makePrologue(takes, problem.k);
  Value element = inliner.read(gemm.getA(), getIndicesOfA(gemm));
  if (!element || isa<BlockArgument>(element) ||
      element.getType().getIntOrFloatBitWidth() < 8)
    return std::nullopt;
  Decode decode = {inliner.finish(element), inliner.getBuilder().takeRegion()};
  Block &body = decode.region->front();
  if (decode.inputs.empty() || !isWithinLimits(body) ||
      llvm::any_of(decode.inputs,
                   [](const Input &input) {
                     return input.isTable && !isHeldByLanes(input.value);
                   }) ||
      !isWanted(measure(problem, body, decode.inputs)))
    return std::nullopt;

  // With one row, only their ranks tell the activations from a norm's weights.
  auto rank = [&](const Input &input) {
    return std::tuple(
        spansDepth(input, problem.k),
        getSharing(getDigits(input.indices), Dim::M).has_value(),
        input.indices.size(),
        getElementTypeOrSelf(input.value).getIntOrFloatBitWidth());
  };
  Input *stored =
      llvm::max_element(decode.inputs, [&](const Input &x, const Input &y) {
        return rank(x) < rank(y);
      });
  if (stored->indices.empty() || !spansDepth(*stored, problem.k))
    return std::nullopt;
  moveToFront(stored, decode.inputs, body);
  return decode;
}

/// Builds a product that takes the regions of `gemm`, and `decode`.
static GemmOp createProduct(GemmOp gemm, Decode decode) {
  ImplicitLocOpBuilder b(gemm.getLoc(), gemm);
  SmallVector<Value> values = gemm->getOperands();
  SmallVector<AffineMap> maps = gemm.getFullMaps();
  size_t next = 2 + gemm.getGrouping().has_value();
  for (auto [number, input] : llvm::enumerate(decode.inputs)) {
    Operand operand = input.createOperand(b);
    if (number == 0) {
      values.front() = operand.view.value;
      maps.front() = operand.map;
      continue;
    }
    values.insert(values.begin() + next, operand.view.value);
    maps.insert(maps.begin() + next++, operand.map);
  }
  auto product = GemmOp::create(b, gemm->getResultTypes(), values,
                                gemm->getAttrDictionary().getValue(),
                                /*numRegions=*/1 + kFactorRegions.size());
  for (auto [region, old] :
       llvm::zip(product->getRegions(), gemm->getRegions()))
    region.takeBody(old);
  product.getFactorRegions().front().takeBody(*decode.region);
  SmallVector<Dim> unitDims;
  if (!gemm.getGrouping() && llvm::none_of(maps, [](AffineMap map) {
        return map.isFunctionOfDim(llvm::to_underlying(Dim::Batch));
      }))
    unitDims.push_back(Dim::Batch);
  setMaps(product, maps, unitDims);
  return product;
}

void splitk::fusePrologues(RewriterBase &rewriter,
                           MutableArrayRef<GemmOp> products,
                           Neighbourhood &neighbourhood,
                           function_ref<bool(const Prologue &)> isWanted) {
  SmallVector<GemmOp> candidates =
      llvm::filter_to_vector(products, [](GemmOp gemm) {
        return gemm.getResult() &&
               !cast<ProductOpInterface>(*gemm).getBody(FactorRegion::DecodeA);
      });
  Savings savings(candidates);
  // What one product leaves in memory, the others read from there too.
  DenseMap<Operation *, Decode> decodes;
  for (bool changed = true; std::exchange(changed, false);) {
    decodes.clear();
    for (GemmOp gemm : candidates) {
      std::optional<Decode> decode =
          createDecode(gemm, savings, neighbourhood, isWanted);
      if (!decode) {
        changed |= savings.keep(gemm.getA());
        continue;
      }
      for (const Input &input : decode->inputs)
        changed |= savings.keep(input.value);
      decodes[gemm] = std::move(*decode);
    }
  }

  // One product may be an input of another, so all are built before any goes.
  SmallVector<std::pair<Operation *, GemmOp>> replacements;
  for (GemmOp &gemm : products) {
    auto found = decodes.find(gemm);
    if (found == decodes.end())
      continue;
    gemm = createProduct(gemm, std::move(found->second));
    replacements.emplace_back(found->first, gemm);
  }
  for (auto [old, product] : replacements)
    neighbourhood.replace(rewriter, old, product->getResults(), {});
}
