//===- Modules.cpp - The C API's compiled modules -------------------------===//

#include "Handles.h"

using namespace splitk;

static const char *getName(const ScalarType &type) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
  return type.name.data();
}

const int64_t *SplitkModule::keepDimensions(llvm::ArrayRef<Expr> exprs) {
  std::vector<int64_t> &kept = dimensions.emplace_back();
  for (Expr expr : exprs)
    kept.push_back(expr.isLiteral() ? expr.getLiteral() : SPLITK_DYNAMIC);
  return kept.data();
}

SplitkModule::SplitkModule(CompiledModule module)
    : compiled(std::move(module)) {
  for (const FunctionInfo &function : compiled.manifest.functions) {
    std::vector<SplitkValueType> &arguments = types.emplace_back();
    for (const ArgumentInfo &info : function.arguments)
      arguments.push_back({getName(*info.type), info.type->bits, info.isBuffer,
                           info.written, info.sizes.size(),
                           keepDimensions(info.sizes),
                           keepDimensions(info.strides)});
    std::vector<SplitkValueType> &results = types.emplace_back();
    for (const ResultInfo &info : function.results)
      results.push_back({getName(*info.type), info.type->bits, true, true,
                         info.sizes.size(), keepDimensions(info.sizes),
                         nullptr});
    signatures.push_back({function.name.c_str(), arguments.size(),
                          arguments.data(), results.size(), results.data()});
  }
}

void splitkModuleDestroy(SplitkModule *module) { delete module; }

const char *splitkModuleGetWarnings(const SplitkModule *module) {
  return module->warnings.c_str();
}

const char *splitkModuleGetExplanation(const SplitkModule *module) {
  return module->explanation.c_str();
}

const char *splitkModuleGetManifest(const SplitkModule *module) {
  std::call_once(module->manifestOnce, [&] {
    module->manifest = module->compiled.manifest.toJson();
  });
  return module->manifest.c_str();
}

SplitkBytes splitkModuleGetImage(const SplitkModule *module) {
  return {module->compiled.image.data(), module->compiled.image.size()};
}

SplitkBytes splitkModuleSerialize(const SplitkModule *module) {
  std::call_once(module->serializedOnce,
                 [&] { module->serialized = module->compiled.serialize(); });
  return {module->serialized.data(), module->serialized.size()};
}

SplitkError *splitkModuleDeserialize(SplitkBytes bytes, SplitkModule **module) {
  auto compiled = CompiledModule::deserialize({bytes.data, bytes.size});
  *module = compiled ? new SplitkModule(std::move(*compiled)) : nullptr;
  return toHandle(compiled.takeError());
}

size_t splitkModuleGetNumFunctions(const SplitkModule *module) {
  return module->signatures.size();
}

const SplitkSignature *splitkModuleGetSignature(const SplitkModule *module,
                                                size_t function) {
  return function < module->signatures.size() ? &module->signatures[function]
                                              : nullptr;
}
