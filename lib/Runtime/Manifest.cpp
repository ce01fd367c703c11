//===- Manifest.cpp - Pruning and printing a manifest ---------------------===//

#include "splitk/Runtime/Manifest.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace splitk;

void FunctionInfo::forEachExpr(function_ref<void(Expr &)> visit) {
  for_each(variables, visit);
  for (ArgumentInfo &argument : arguments) {
    for_each(argument.sizes, visit);
    for_each(argument.strides, visit);
  }
  for (ResultInfo &result : results)
    for_each(result.sizes, visit);
  for (Requirement &requirement : requirements)
    visit(requirement.condition);
  for (ViewInfo &view : views) {
    visit(view.base);
    visit(view.offset);
    for_each(view.sizes, visit);
    for_each(view.strides, visit);
  }
  for (Separation &separation : separations)
    visit(separation.guard);
  visit(ticketBytes);
  visit(scratchBytes);
  for (LaunchInfo &launch : launches) {
    visit(launch.guard);
    for_each(launch.grid, visit);
    for (auto &parameter : launch.parameters) {
      if (auto *map = std::get_if<TensorMapInfo>(&parameter)) {
        visit(map->base);
        for_each(map->sizes, visit);
        for_each(map->strideBytes, visit);
      } else {
        visit(std::get<Expr>(parameter));
      }
    }
  }
}

size_t FunctionInfo::addView(const ViewInfo &view) {
  size_t index = find(views, view) - views.begin();
  if (index == views.size())
    views.push_back(view);
  return index;
}

void FunctionInfo::removeUnusedSteps() {
  std::vector<bool> used(steps.size());
  auto use = [&](Expr &expr) {
    if (!expr.isLiteral())
      used[expr.getStep()] = true;
  };
  forEachExpr(use);
  for (size_t index = steps.size(); index-- > 0;)
    if (used[index])
      for_each(steps[index].operands, use);

  std::vector<Step> kept;
  std::vector<size_t> newIndices(steps.size());
  auto renumber = [&](Expr &expr) {
    if (!expr.isLiteral())
      expr = Expr::ofStep(newIndices[expr.getStep()]);
  };
  for (auto [index, step] : enumerate(steps)) {
    if (!used[index])
      continue;
    for_each(step.operands, renumber);
    newIndices[index] = kept.size();
    kept.push_back(step);
  }
  forEachExpr(renumber);
  steps = std::move(kept);
}

namespace {
/// Writes JSON with each list of numbers on one line.
class Printer {
public:
  explicit Printer(raw_ostream &os) : out(os, /*IndentSize=*/2) {}

  void print(const Manifest &manifest) {
    out.object([&] {
      field("version", Manifest::version);
      field("chip", manifest.chip);
      out.attributeArray("constants", [&] {
        for (const std::string &bytes : manifest.constants)
          out.value(toHex(bytes));
      });
      list("functions", manifest.functions);
    });
  }

private:
  static json::Value toValue(Expr expr) {
    if (expr.isLiteral())
      return expr.getLiteral();
    return "%" + std::to_string(expr.getStep());
  }

  void printRow(ArrayRef<Expr> exprs, StringRef head = {}) {
    out.rawValue([&](raw_ostream &os) {
      ListSeparator comma;
      os << '[';
      if (!head.empty())
        os << comma << json::Value(head);
      for (Expr expr : exprs)
        os << comma << toValue(expr);
      os << ']';
    });
  }

  template <typename Range>
  void row(StringRef key, const Range &values) {
    out.attributeBegin(key);
    printRow(SmallVector<Expr>(values.begin(), values.end()));
    out.attributeEnd();
  }

  template <typename Range>
  void list(StringRef key, const Range &items) {
    out.attributeArray(key, [&] {
      for (const auto &item : items)
        print(item);
    });
  }

  void field(StringRef key, const json::Value &value) {
    out.attribute(key, value);
  }
  void text(StringRef key, StringRef value) {
    field(key, json::isUTF8(value) ? value.str() : json::fixUTF8(value));
  }

  void print(const Step &step) {
    printRow(ArrayRef(step.operands).take_front(getNumOperands(step.opcode)),
             getName(step.opcode));
  }

  void print(const ArgumentInfo &argument) {
    out.object([&] {
      field("kind", argument.isBuffer ? "buffer" : "scalar");
      field("type", argument.type->name);
      if (!argument.isBuffer)
        return;
      row("sizes", argument.sizes);
      row("strides", argument.strides);
      field("offset", argument.offset);
      field("written", argument.written);
      field("optional", argument.optional);
    });
  }

  void print(const ResultInfo &result) {
    out.object([&] {
      field("type", result.type->name);
      row("sizes", result.sizes);
    });
  }

  void print(const Requirement &requirement) {
    out.object([&] {
      field("condition", toValue(requirement.condition));
      text("message", requirement.message);
    });
  }

  void print(const ViewInfo &view) {
    out.object([&] {
      field("type", view.type->name);
      field("base", toValue(view.base));
      field("offset", toValue(view.offset));
      row("sizes", view.sizes);
      row("strides", view.strides);
    });
  }

  void print(const Separation &separation) {
    out.object([&] {
      field("guard", toValue(separation.guard));
      field("written", separation.written);
      field("other", separation.other);
      field("may_coincide", separation.mayCoincide);
      text("message", separation.message);
    });
  }

  void print(const std::variant<Expr, TensorMapInfo> &parameter) {
    const auto *map = std::get_if<TensorMapInfo>(&parameter);
    if (!map)
      return out.value(toValue(std::get<Expr>(parameter)));
    out.object([&] {
      field("base", toValue(map->base));
      field("element_bytes", map->elementBytes);
      row("sizes", map->sizes);
      row("stride_bytes", map->strideBytes);
      row("box", map->box);
      field("swizzle_bytes", map->swizzleBytes);
    });
  }

  void print(const LaunchInfo &launch) {
    out.object([&] {
      field("guard", toValue(launch.guard));
      text("kernel", launch.kernel);
      row("grid", launch.grid);
      row("block", launch.block);
      field("cluster", launch.clusterSize);
      field("shared_bytes", launch.sharedBytes);
      field("overlap", launch.overlap);
      list("parameters", launch.parameters);
    });
  }

  void print(const FunctionInfo &function) {
    out.object([&] {
      text("name", function.name);
      list("steps", function.steps);
      row("variables", function.variables);
      list("arguments", function.arguments);
      list("results", function.results);
      list("requirements", function.requirements);
      field("ticket_bytes", toValue(function.ticketBytes));
      field("scratch_bytes", toValue(function.scratchBytes));
      list("launches", function.launches);
      list("views", function.views);
      list("separations", function.separations);
    });
  }

  json::OStream out;
};
} // namespace

std::string Manifest::toJson() const {
  std::string json;
  raw_string_ostream os(json);
  Printer(os).print(*this);
  return json + "\n";
}
