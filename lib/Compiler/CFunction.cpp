//===- CFunction.cpp - One function's part of the C header ----------------===//

#include "CWriter.h"

#include "splitk/Runtime/Separations.h"

#include "llvm/Support/Format.h"

#include <set>

using namespace mlir;
using namespace mlir::splitk;
using rt::Expr;
using rt::Opcode;

std::string mlir::splitk::quote(StringRef text) {
  std::string literal = "\"";
  llvm::raw_string_ostream os(literal);
  for (unsigned char c : text) {
    // Two question marks start a trigraph, and a star may end a comment.
    if (llvm::isPrint(c) && !StringRef("\"\\?*").contains(c))
      os << c;
    else
      os << llvm::format("\\%03o", c);
  }
  return literal + "\"";
}

static std::string spell(Expr expr) {
  if (!expr.isLiteral())
    return llvm::formatv("v[{0}]", expr.getStep());
  return expr == INT64_MIN ? "INT64_MIN" : std::to_string(expr.getLiteral());
}

/// Returns `values` between commas, each converted to `cast`.
template <typename Range>
static std::string spellAll(const Range &values, StringRef cast = "") {
  return llvm::join(
      llvm::map_range(values,
                      [&](Expr value) { return cast.str() + spell(value); }),
      ", ");
}

/// A float that C lacks is passed as its bits.
static std::string getCType(const rt::ScalarType &type) {
  if (type.isFloat() && type.bits >= 32)
    return type.bits == 32 ? "float" : "double";
  return llvm::formatv("{0}int{1}_t",
                       type.kind == rt::ScalarType::Kind::Signed ? "" : "u",
                       std::max(type.bits, 8U));
}

static std::string isLaunched(const rt::LaunchInfo &launch) {
  SmallVector<std::string> terms;
  for (Expr term :
       {launch.guard, launch.grid[0], launch.grid[1], launch.grid[2]})
    if (!term.isLiteral() || term == 0)
      terms.push_back(spell(term));
  return terms.empty() ? "1" : llvm::join(terms, " && ");
}

/// Returns an initialiser of what `$_measure` takes.
static std::string spellView(const rt::ViewInfo &view) {
  SmallVector<Expr> words = {view.base, view.offset, view.type->bits,
                             std::ssize(view.sizes)};
  for (auto [size, stride] : llvm::zip_equal(view.sizes, view.strides))
    words.append({size, stride});
  return "{" + spellAll(words) + "}";
}

namespace {
class FunctionWriter {
public:
  FunctionWriter(CWriter &out, const rt::FunctionInfo &function, StringRef name,
                 const KernelTable &kernels, int64_t reservedBytes)
      : out(out), function(function), name(name), kernels(kernels),
        reservedBytes(reservedBytes), ownTicketBytes(function.ticketBytes),
        ownSeparations(function.separations.size()) {
    this->function.ticketBytes =
        rt::ExprBuilder(this->function.steps)
            .create(Opcode::Max, ownTicketBytes, reservedBytes);
    rt::addWorkspaceSeparations(this->function);
  }

  void write() {
    writeArguments();
    writeRound();
    writeEvaluate();
    writeQueries();
    writePrepare();
    writeInitialize();
    writeLaunch();
  }

private:
  void writeArguments();
  void writeRound();
  void writeEvaluate();
  void writeBufferChecks();
  void writeChecks();
  void writeQueries();
  void writePrepare();
  void writeInitialize();
  void writeLaunch();
  void writeTensorMap(const rt::TensorMapInfo &map, size_t index);
  std::string getValue(const rt::Step &step) const;
  std::string describe(const rt::ScalarType &type, ArrayRef<Expr> sizes) const;
  std::string hasElements(ArrayRef<Expr> sizes) const;

  /// The array `v` holds the steps and then the variables.
  size_t getVariableIndex(size_t variable) const {
    return function.steps.size() + variable;
  }
  size_t countValues() const {
    return getVariableIndex(function.variables.size()) + 1;
  }

  /// What is written between these two runs for each round, and leaves `v` as
  /// the last one has it. Without loops, it does not compute `v` again.
  void beginRounds();
  void endRounds();

  void refuseIf(const Twine &condition, const Twine &why) {
    out.line("  if ({0})\n    return $_report({1}, 0, bytes);", condition.str(),
             quote(why.str()));
  }
  void refuseNegative(Expr expr) {
    if (!expr.isLiteral() || expr < Expr(0))
      refuseIf(spell(expr) + " < 0", overflow);
  }
  void refuseOverflow(Expr expr, StringRef when = "1") {
    if (function.canOverflow(expr))
      refuseIf((when == "1" ? "" : when.str() + " && ") + spell(expr) +
                   " == INT64_MIN",
               overflow);
  }

  static constexpr llvm::StringLiteral overflow =
      "a size, a stride or an address overflows";
  CWriter &out;
  /// With the reserved bytes among its tickets, and its workspace kept apart.
  rt::FunctionInfo function;
  StringRef name;
  const KernelTable &kernels;
  int64_t reservedBytes;
  /// As the manifest has them.
  Expr ownTicketBytes;
  size_t ownSeparations;
};
} // namespace

std::string FunctionWriter::describe(const rt::ScalarType &type,
                                     ArrayRef<Expr> sizes) const {
  std::string text;
  for (Expr size : sizes)
    text += (size.isLiteral() ? spell(size) : "?") + "x";
  return text + type.name.str();
}

std::string FunctionWriter::hasElements(ArrayRef<Expr> sizes) const {
  std::string condition;
  for (Expr size : sizes)
    if (!size.isLiteral() || size == 0)
      condition += " && " + spell(size);
  return condition;
}

void FunctionWriter::writeArguments() {
  out.line("\n/* For {0}. Strides count elements. */", quote(function.name));
  out.line("typedef struct $_{0}_arguments {{", name);
  for (auto [index, info] : llvm::enumerate(function.arguments)) {
    if (!info.isBuffer) {
      out.line("  {0} arg{1}; /* {2} */", getCType(*info.type), index,
               info.type->name);
      continue;
    }
    out.line("  {0}void *arg{1}; /* {2} */", info.written ? "" : "const ",
             index, describe(*info.type, info.sizes));
    for (auto [dim, size] : llvm::enumerate(info.sizes))
      if (!size.isLiteral())
        out.line("  int64_t arg{0}_size{1};", index, dim);
    for (auto [dim, stride] : llvm::enumerate(info.strides))
      if (function.is(stride, Opcode::Stride))
        out.line("  int64_t arg{0}_stride{1};", index, dim);
  }
  for (auto [index, info] : llvm::enumerate(function.results))
    out.line("  void *result{0}; /* {1} */", index,
             describe(*info.type, info.sizes));
  if (function.arguments.empty() && function.results.empty())
    out.line("  char unused;");
  out.line("} $_{0}_arguments;", name);
}

std::string FunctionWriter::getValue(const rt::Step &step) const {
  auto [a, b, c] = step.operands;
  switch (step.opcode) {
  case Opcode::Address:
    return out.format("(int64_t)(uintptr_t)a->arg{0}", spell(a));
  case Opcode::Size:
  case Opcode::Stride:
    return out.format("a->arg{0}_{1}{2}", spell(a), getName(step.opcode),
                      spell(b));
  case Opcode::Scalar: {
    const rt::ScalarType &type = *function.arguments[a.getLiteral()].type;
    if (type.kind == rt::ScalarType::Kind::Bool)
      return out.format("a->arg{0} != 0", spell(a));
    return out.format("$_bits(&a->arg{0}, sizeof a->arg{0}, {1})", spell(a),
                      type.bits);
  }
  case Opcode::Result:
    return out.format("(int64_t)(uintptr_t)a->result{0}", spell(a));
  case Opcode::Constant:
    return out.format("module ? (int64_t)module->constants[{0}] : 0", spell(a));
  case Opcode::Variable:
    return out.format("v[{0}]", getVariableIndex(a.getLiteral()));
  case Opcode::Tickets:
  case Opcode::Scratch:
    return getName(step.opcode).str();
  default:
    return out.format("$_compute($_op_{0}, {1})", getName(step.opcode),
                      spellAll(step.operands));
  }
}

/// This and the next make the checks of `Evaluation`.
void FunctionWriter::writeBufferChecks() {
  for (auto [index, info] : llvm::enumerate(function.arguments)) {
    if (!info.isBuffer)
      continue;
    for (Expr size : info.sizes)
      if (!size.isLiteral())
        refuseIf(spell(size) + " < 0",
                 "argument " + Twine(index) + " has a negative size");
    out.line("  const int64_t view{0}[] = {1};", index,
             spellView({info.type, 0, 0, info.sizes, info.strides}));
    refuseIf(out.format("$_measure(view{0}).overflows", index), overflow);
    if (info.type->bits > 8)
      refuseIf(out.format("(uintptr_t)a->arg{0} % {1}{2}", index,
                          info.type->bits / 8, hasElements(info.sizes)),
               "argument " + Twine(index) + " is not aligned to its elements");
  }
  for (const rt::ResultInfo &info : function.results) {
    std::string bytes = std::to_string(info.type->getBytes(1));
    for (Expr size : info.sizes) {
      bytes =
          out.format("$_compute($_op_mul, {0}, {1}, 0)", bytes, spell(size));
      refuseNegative(size);
    }
    refuseIf(bytes + " < 0", overflow);
  }
  refuseNegative(ownTicketBytes);
  refuseNegative(function.scratchBytes);
}

void FunctionWriter::writeChecks() {
  for (const rt::Requirement &requirement : function.requirements) {
    refuseOverflow(requirement.condition);
    refuseIf("!" + spell(requirement.condition), requirement.message);
  }
  for (const rt::LaunchInfo &launch : function.launches) {
    refuseOverflow(launch.guard);
    std::string when = isLaunched(launch);
    for (auto [blocks, most] : llvm::zip_equal(launch.grid, rt::maxGrid))
      if (!blocks.isLiteral() || blocks < Expr(0) || blocks > Expr(most))
        refuseIf(
            out.format("{0} && (uint64_t){1} > {2}", when, spell(blocks), most),
            "a kernel needs more blocks than a grid can have");
    std::set<Expr> checked;
    launch.anyParameter([&](Expr expr) {
      if (checked.insert(expr).second)
        refuseOverflow(expr, when);
      return false;
    });
  }
}

void FunctionWriter::writeRound() {
  out.line(R"c(
/* Private: computes what the launches of one round need. */
static inline void $_{0}_round(
    const $_module *module, const $_{0}_arguments *a, int64_t tickets,
    int64_t scratch, int64_t *v) {{
  (void)module, (void)a, (void)tickets, (void)scratch, (void)v;)c",
           name);
  for (auto [index, step] : llvm::enumerate(function.steps))
    out.line("  v[{0}] = {1};", index, getValue(step));
  out.line("}");
}

void FunctionWriter::beginRounds() {
  if (function.variables.empty())
    return;
  out.line(R"c(  memset(&v[{1}], 0, {2} * sizeof *v);
  for (int64_t count = 1;; ++count) {{
  $_{0}_round(module, a, (int64_t)tickets, (int64_t)scratch, v);)c",
           name, getVariableIndex(0), function.variables.size());
}

void FunctionWriter::endRounds() {
  if (function.variables.empty())
    return;
  refuseOverflow(function.variables[0]);
  out.line("  if (!{0})\n    break;", spell(function.variables[0]));
  refuseIf("count == " + Twine(rt::maxRounds),
           "its loops repeat more than " + Twine(rt::maxRounds) + " times");
  for (auto [index, next] : llvm::enumerate(function.variables))
    out.line("  v[{0}] = {1};", getVariableIndex(index), spell(next));
  out.line("  }");
}

void FunctionWriter::writeEvaluate() {
  out.line(R"c(
/* Private: computes what the launches need, and checks it. */
static inline $_status $_{0}_evaluate(
    const $_module *module, const $_{0}_arguments *a, int64_t tickets,
    int64_t scratch, int64_t *v) {{
  const uint64_t bytes = 0;)c",
           name);
  if (function.variables.empty())
    out.line("  $_{0}_round(module, a, tickets, scratch, v);", name);
  beginRounds();
  writeBufferChecks();
  writeChecks();
  endRounds();
  out.line("  const int64_t total = $_compute($_op_add, {0}, {1}, 0);",
           spell(function.ticketBytes), spell(function.scratchBytes));
  refuseIf("total < 0", overflow);
  out.line("  return $_report(NULL, 0, (uint64_t)total);\n}");
}

void FunctionWriter::writeQueries() {
  out.line(R"c(
/* Also stores the sizes of each result in turn, unless `sizes` is null. */
static inline $_status $_{0}_workspace_size(
    const $_{0}_arguments *a, int64_t *sizes) {{
  int64_t v[{1}];
  const $_status status = $_{0}_evaluate(NULL, a, 0, 0, v);
  if (status.error || !sizes)
    return status;)c",
           name, countValues());
  for (const rt::ResultInfo &result : function.results)
    for (Expr size : result.sizes)
      out.line("  *sizes++ = {0};", spell(size));
  out.line("  return status;\n}");
}

void FunctionWriter::writePrepare() {
  out.line(R"c(
/* Private: evaluates a call, and checks where its buffers lie. */
static inline $_status $_{0}_prepare(
    const $_module *module, const $_{0}_arguments *a, void *workspace,
    uint64_t size, int is_launch, int64_t *v) {{
  const uint64_t tickets = (uintptr_t)workspace;
  $_status status = $_{0}_evaluate(NULL, a, 0, 0, v);
  const uint64_t bytes = status.workspace_bytes;
  (void)is_launch;
  if (status.error)
    return status;)c",
           name);
  refuseIf("bytes && (!workspace || size < bytes)",
           "the workspace is null or too small; see workspace_bytes");
  refuseIf("bytes && tickets % 16",
           "the workspace must be aligned to 16 bytes");
  out.line(R"c(  const uint64_t scratch = tickets + (uint64_t){1};
  status = $_{0}_evaluate(module, a, (int64_t)tickets, (int64_t)scratch, v);
  if (status.error)
    return status;)c",
           name, spell(function.ticketBytes));
  beginRounds();
  for (auto [index, view] : llvm::enumerate(function.views))
    out.line("  const int64_t view{0}[] = {1};\n"
             "  const $_footprint footprint{0} = $_measure(view{0});",
             index, spellView(view));
  // Only the workspace matters until a launch, whose pointers may be others.
  for (auto [index, separation] : llvm::enumerate(function.separations))
    refuseIf(out.format(
                 "{0}{1}$_overlap(&footprint{2}, &footprint{3}, {4})",
                 index < ownSeparations ? "is_launch && " : "",
                 separation.guard == 1 ? "" : spell(separation.guard) + " && ",
                 separation.written, separation.other,
                 int{separation.mayCoincide}),
             separation.message);
  endRounds();
  out.line("  return status;\n}");
}

void FunctionWriter::writeInitialize() {
  out.line(R"c(
static inline $_status $_{0}_initialize(
    const $_module *module, const $_{0}_arguments *a, void *workspace,
    uint64_t size, void *stream) {{
  int64_t v[{1}];
  const size_t reserved = {2};
  const $_status status = $_{0}_prepare(module, a, workspace, size, 0, v);
  if (status.error || !reserved)
    return status;
  return $_explain(
      module->driver.fill((uintptr_t)workspace, 0, reserved, stream),
      "cannot clear the workspace; it must be device memory",
      status.workspace_bytes);
})c",
           name, countValues(), reservedBytes);
}

/// The constants are those of `CudaDevice::encode`.
void FunctionWriter::writeTensorMap(const rt::TensorMapInfo &map,
                                    size_t index) {
  out.line(R"c(    $_tensor_map map{0};
    const uint64_t sizes{0}[] = {{{1}}, strides{0}[] = {{{2}};
    const uint32_t box{0}[] = {{{3}}, steps{0}[] = {{1, 1, 1, 1, 1};
    if (!result)
      result = module->driver.encode(&map{0}, {4}, {5}, (uint64_t){6}, sizes{0},
                                     strides{0}, box{0}, steps{0}, 0, {7}, 3, 0);)c",
           index, spellAll(map.sizes, "(uint64_t)"),
           spellAll(map.strideBytes, "(uint64_t)"), spellAll(map.box),
           map.elementBytes == 8 ? 4 : llvm::Log2_32(map.elementBytes),
           map.sizes.size(), spell(map.base),
           map.swizzleBytes ? llvm::Log2_32(map.swizzleBytes) - 4 : 0);
}

void FunctionWriter::writeLaunch() {
  out.line(R"c(
static inline $_status $_{0}_launch(
    const $_module *module, const $_{0}_arguments *a, void *workspace,
    uint64_t size, void *stream) {{
  int64_t v[{1}];
  int result = 0;
  const $_status status = $_{0}_prepare(module, a, workspace, size, 1, v);
  if (status.error)
    return status;
  const uint64_t bytes = status.workspace_bytes;
  (void)stream;)c",
           name, countValues());
  for (auto [index, info] : llvm::enumerate(function.arguments))
    if (info.isBuffer && !info.optional)
      refuseIf(out.format("!a->arg{0}{1}", index, hasElements(info.sizes)),
               "argument " + Twine(index) + " is a null pointer");
  for (auto [index, info] : llvm::enumerate(function.results))
    refuseIf(out.format("(!a->result{0} || (uintptr_t)a->result{0} % 16){1}",
                        index, hasElements(info.sizes)),
             "result " + Twine(index) +
                 " must be non-null and aligned to 16 bytes");

  // Tickets past the reserved bytes lie where other launches keep scratch.
  if (!ownTicketBytes.isLiteral())
    out.line(R"c(  if ({0} > {1})
    result = module->driver.fill((uintptr_t)workspace, 0, (size_t){0}, stream);)c",
             spell(ownTicketBytes), reservedBytes);
  if (!function.variables.empty())
    out.line(R"c(  const uint64_t tickets = (uintptr_t)workspace;
  const uint64_t scratch = tickets + (uint64_t){0};)c",
             spell(function.ticketBytes));
  beginRounds();
  for (const rt::LaunchInfo &launch : function.launches) {
    out.line("  if ({0}) {{", isLaunched(launch));
    std::string words, pointers;
    for (auto [index, parameter] : llvm::enumerate(launch.parameters)) {
      const auto *map = std::get_if<rt::TensorMapInfo>(&parameter);
      if (map)
        writeTensorMap(*map, index);
      words += spell(map ? 0 : std::get<Expr>(parameter)) + ", ";
      pointers += out.format(map ? "&map{0}, " : "&words[{0}], ", index);
    }
    out.line(R"c(    const int64_t shape[] = {{{0}, {1}, {2}, {3}};
    int64_t words[] = {{{4}0};
    void *parameters[] = {{{5}words};
    if (!result)
      result = $_launch_kernel(&module->driver, module->kernels[{6}], shape, {7},
                               parameters, stream);
  })c",
             spellAll(launch.grid), spellAll(launch.block), launch.sharedBytes,
             launch.clusterSize, words, pointers,
             kernels.find(launch.kernel) - kernels.begin(),
             int{launch.overlap});
  }
  endRounds();
  out.line(R"c(  return $_explain(result, "the driver refused a launch", bytes);
})c");
}

void mlir::splitk::writeFunction(CWriter &out, const rt::FunctionInfo &function,
                                 StringRef name, const KernelTable &kernels,
                                 int64_t reservedBytes) {
  FunctionWriter(out, function, name, kernels, reservedBytes).write();
}
