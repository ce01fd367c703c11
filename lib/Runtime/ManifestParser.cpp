//===- ManifestParser.cpp - A strict reader of manifests ------------------===//

#include "splitk/Runtime/Errors.h"
#include "splitk/Runtime/Manifest.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace llvm;
using namespace splitk;

namespace {
/// A JSON value and the path to it. A getter that finds the wrong thing records
/// the first such mistake and returns a harmless value, so reading can go on.
class Node {
public:
  Node(const json::Value &value, std::string path, std::string &error)
      : value(value), path(std::move(path)), error(error) {}

  void expect(bool condition, const Twine &what) const {
    if (!condition && error.empty())
      error = (Twine(path) + ": expected " + what).str();
  }

  bool isObject() const { return value.getAsObject(); }

  /// Refuses fields besides the `count` that the caller has read.
  void expectFields(size_t count) const {
    expect(isObject() && value.getAsObject()->size() == count,
           "an object with exactly " + Twine(count) + " fields");
  }

  Node operator[](StringRef key) const {
    static const json::Value missing = nullptr;
    const json::Value *field =
        isObject() ? value.getAsObject()->get(key) : nullptr;
    expect(field, "an object with the field \"" + key + "\"");
    return {field ? *field : missing, path + "." + key.str(), error};
  }

  std::vector<Node> getItems() const {
    const json::Array *array = value.getAsArray();
    expect(array, "an array");
    std::vector<Node> items;
    for (size_t i = 0; array && i < array->size(); ++i)
      items.emplace_back((*array)[i], path + "[" + std::to_string(i) + "]",
                         error);
    return items;
  }

  std::vector<Node> getItems(size_t count) const {
    std::vector<Node> items = getItems();
    expect(items.size() == count, "an array of length " + Twine(count));
    while (items.size() > count)
      items.pop_back();
    return items;
  }

  bool getBool() const {
    expect(value.getAsBoolean().has_value(), "true or false");
    return value.getAsBoolean().value_or(false);
  }

  std::string getString() const {
    expect(value.getAsString().has_value(), "a string");
    return value.getAsString().value_or("").str();
  }

  int64_t getInteger(int64_t least, int64_t most) const {
    std::optional<int64_t> integer = asInteger();
    bool fits = integer && *integer >= least && *integer <= most;
    expect(fits, "an integer from " + Twine(least) + " to " + Twine(most));
    return fits ? *integer : least;
  }

  const ScalarType *getType() const {
    const ScalarType *type = ScalarType::lookup(getString());
    expect(type, "the name of a type, such as \"f32\"");
    return type;
  }

  /// Reads a literal or a reference to one of the first `steps` steps.
  Expr getExpr(size_t steps) const {
    if (std::optional<int64_t> literal = asInteger())
      return *literal;
    StringRef text = value.getAsString().value_or("");
    size_t step = 0;
    bool isStep =
        text.consume_front("%") && !text.getAsInteger(10, step) && step < steps;
    expect(isStep, "an integer, or \"%N\" with N below " + Twine(steps));
    return isStep ? Expr::ofStep(step) : Expr();
  }

  SmallVector<Expr> getExprs(size_t steps) const {
    SmallVector<Expr> exprs;
    for (const Node &item : getItems())
      exprs.push_back(item.getExpr(steps));
    return exprs;
  }

private:
  std::optional<int64_t> asInteger() const {
    // LLVM would convert the double 2^63, which is undefined.
    if (!value.getAsUINT64() && value.getAsNumber() >= 0x1p63)
      return std::nullopt;
    return value.getAsInteger();
  }

  const json::Value &value;
  std::string path;
  std::string &error;
};
} // namespace

static ArgumentInfo parseArgument(const Node &node, size_t steps) {
  ArgumentInfo argument;
  std::string kind = node["kind"].getString();
  node["kind"].expect(kind == "buffer" || kind == "scalar",
                      R"("buffer" or "scalar")");
  argument.isBuffer = kind == "buffer";
  argument.type = node["type"].getType();
  if (argument.isBuffer) {
    argument.sizes = node["sizes"].getExprs(steps);
    for (const Node &stride : node["strides"].getItems(argument.sizes.size()))
      argument.strides.push_back(stride.getExpr(steps));
    argument.offset = node["offset"].getInteger(0, INT64_MAX);
    argument.written = node["written"].getBool();
    argument.optional = node["optional"].getBool();
  }
  node.expectFields(argument.isBuffer ? 7 : 2);
  return argument;
}

/// Whether the input that `step` reads exists.
static bool readsValidInput(const Step &step, const FunctionInfo &function,
                            const Manifest &manifest) {
  auto isBelow = [&](unsigned operand, size_t bound) {
    Expr index = step.operands[operand];
    return index.isLiteral() &&
           static_cast<uint64_t>(index.getLiteral()) < bound;
  };
  const ArgumentInfo *argument =
      isBelow(0, function.arguments.size())
          ? &function.arguments[step.operands[0].getLiteral()]
          : nullptr;
  switch (step.opcode) {
  case Opcode::Address:
    return argument && argument->isBuffer;
  case Opcode::Size:
  case Opcode::Stride:
    return argument && isBelow(1, argument->sizes.size());
  case Opcode::Scalar:
    return argument && !argument->isBuffer;
  case Opcode::Result:
    return isBelow(0, function.results.size());
  case Opcode::Constant:
    return isBelow(0, manifest.constants.size());
  case Opcode::Variable:
    return isBelow(0, function.variables.size());
  default:
    return true;
  }
}

static Step parseStep(const Node &node, const FunctionInfo &function,
                      const Manifest &manifest) {
  std::vector<Node> items = node.getItems();
  std::optional<Opcode> opcode =
      lookupOpcode(items.empty() ? "" : items[0].getString());
  node.expect(opcode.has_value(), "an opcode and its operands");
  Step step{opcode.value_or(Opcode::Scratch), {}};
  items = node.getItems(getNumOperands(step.opcode) + 1);
  for (size_t i = 1; i < items.size(); ++i)
    step.operands[i - 1] = items[i].getExpr(function.steps.size());
  node.expect(readsValidInput(step, function, manifest),
              "the index of an input that has a " + getName(step.opcode));
  return step;
}

static TensorMapInfo parseTensorMap(const Node &node, size_t steps) {
  TensorMapInfo map;
  map.base = node["base"].getExpr(steps);
  map.elementBytes = node["element_bytes"].getInteger(1, 8);
  node["element_bytes"].expect(isPowerOf2_32(map.elementBytes), "1, 2, 4 or 8");
  map.sizes = node["sizes"].getExprs(steps);
  size_t rank = map.sizes.size();
  node["sizes"].expect(rank >= 1 && rank <= 5, "1 to 5 sizes");
  for (const Node &stride : node["stride_bytes"].getItems(rank - 1))
    map.strideBytes.push_back(stride.getExpr(steps));
  for (const Node &extent : node["box"].getItems(rank))
    map.box.push_back(extent.getInteger(1, 256));
  map.swizzleBytes = node["swizzle_bytes"].getInteger(0, 128);
  node["swizzle_bytes"].expect(
      is_contained({0U, 32U, 64U, 128U}, map.swizzleBytes), "0, 32, 64 or 128");
  node.expectFields(6);
  return map;
}

static LaunchInfo parseLaunch(const Node &node, size_t steps) {
  LaunchInfo launch;
  launch.guard = node["guard"].getExpr(steps);
  launch.kernel = node["kernel"].getString();
  for (auto [extent, item] : zip(launch.grid, node["grid"].getItems(3)))
    extent = item.getExpr(steps);
  for (auto [extent, item] : zip(launch.block, node["block"].getItems(3)))
    extent = item.getInteger(1, 1024);
  launch.clusterSize = node["cluster"].getInteger(1, largestClusterSize);
  launch.sharedBytes = node["shared_bytes"].getInteger(0, INT32_MAX);
  launch.overlap = node["overlap"].getBool();
  for (const Node &parameter : node["parameters"].getItems()) {
    if (parameter.isObject())
      launch.parameters.emplace_back(parseTensorMap(parameter, steps));
    else
      launch.parameters.emplace_back(parameter.getExpr(steps));
  }
  node.expectFields(8);
  return launch;
}

static ViewInfo parseView(const Node &node, size_t steps) {
  ViewInfo view;
  view.type = node["type"].getType();
  view.base = node["base"].getExpr(steps);
  view.offset = node["offset"].getExpr(steps);
  view.sizes = node["sizes"].getExprs(steps);
  for (const Node &stride : node["strides"].getItems(view.sizes.size()))
    view.strides.push_back(stride.getExpr(steps));
  node.expectFields(5);
  return view;
}

static Separation parseSeparation(const Node &node,
                                  const FunctionInfo &function) {
  int64_t lastView = std::ssize(function.views) - 1;
  Separation separation;
  separation.guard = node["guard"].getExpr(function.steps.size());
  separation.written = node["written"].getInteger(0, lastView);
  separation.other = node["other"].getInteger(0, lastView);
  separation.mayCoincide = node["may_coincide"].getBool();
  separation.message = node["message"].getString();
  node.expectFields(5);
  return separation;
}

static FunctionInfo parseFunction(const Node &node, const Manifest &manifest,
                                  int64_t version) {
  FunctionInfo function;
  function.name = node["name"].getString();
  std::vector<Node> stepNodes = node["steps"].getItems();
  size_t steps = stepNodes.size();
  for (const Node &argument : node["arguments"].getItems())
    function.arguments.push_back(parseArgument(argument, steps));
  for (const Node &result : node["results"].getItems()) {
    function.results.push_back(
        {result["type"].getType(), result["sizes"].getExprs(steps)});
    result.expectFields(2);
  }
  if (version >= 2)
    append_range(function.variables, node["variables"].getExprs(steps));
  for (const Node &step : stepNodes)
    function.steps.push_back(parseStep(step, function, manifest));
  for (const Node &requirement : node["requirements"].getItems()) {
    function.requirements.push_back({requirement["condition"].getExpr(steps),
                                     requirement["message"].getString()});
    requirement.expectFields(2);
  }
  function.ticketBytes = node["ticket_bytes"].getExpr(steps);
  function.scratchBytes = node["scratch_bytes"].getExpr(steps);
  for (const Node &launch : node["launches"].getItems())
    function.launches.push_back(parseLaunch(launch, steps));
  if (version >= 2) {
    for (const Node &view : node["views"].getItems())
      function.views.push_back(parseView(view, steps));
    for (const Node &separation : node["separations"].getItems())
      function.separations.push_back(parseSeparation(separation, function));
  }
  node.expectFields(version >= 2 ? 11 : 8);
  return function;
}

/// LLVM's JSON parser recurses, so deep nesting would overflow the stack.
static bool nestsTooDeeply(StringRef json) {
  int64_t depth = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size() && depth <= 16; ++i) {
    char c = json[i];
    if (c == '"')
      inString = !inString;
    else if (inString)
      i += c == '\\';
    else
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  return depth > 16;
}

Expected<Manifest> Manifest::parse(StringRef json) {
  if (nestsTooDeeply(json))
    return makeError("manifest: nested too deeply");
  Expected<json::Value> value = json::parse(json);
  if (!value)
    return makeError("manifest: not JSON: {0}", toString(value.takeError()));

  std::string error;
  Node root(*value, "manifest", error);
  int64_t found = root["version"].getInteger(1, INT64_MAX);
  if (found > version)
    return makeError(
        "manifest: has version {0}, but this splitk reads versions "
        "up to {1}; compile the module again",
        found, version);

  Manifest manifest;
  manifest.chip = root["chip"].getString();
  for (const Node &constant : root["constants"].getItems()) {
    std::string hex = constant.getString();
    constant.expect(hex.size() % 2 == 0 &&
                        tryGetFromHex(hex, manifest.constants.emplace_back()),
                    "pairs of hexadecimal digits");
  }
  for (const Node &function : root["functions"].getItems())
    manifest.functions.push_back(parseFunction(function, manifest, found));
  root.expectFields(4);
  if (!error.empty())
    return createStringError(error);
  return manifest;
}
