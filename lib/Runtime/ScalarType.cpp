//===- ScalarType.cpp - The types of scalars and buffer elements ----------===//

#include "splitk/Runtime/ScalarType.h"

using namespace splitk;

const ScalarType *ScalarType::lookup(llvm::StringRef name) {
  static constexpr ScalarType types[] = {
      {"i1", Kind::Bool, 8},        {"i4", Kind::Signed, 4},
      {"i8", Kind::Signed, 8},      {"i16", Kind::Signed, 16},
      {"i32", Kind::Signed, 32},    {"i64", Kind::Signed, 64},
      {"index", Kind::Signed, 64},  {"ui4", Kind::Unsigned, 4},
      {"ui8", Kind::Unsigned, 8},   {"ui16", Kind::Unsigned, 16},
      {"ui32", Kind::Unsigned, 32}, {"ui64", Kind::Unsigned, 64},
      {"f8E4M3FN", Kind::Float, 8}, {"f8E5M2", Kind::Float, 8},
      {"f16", Kind::Float, 16},     {"bf16", Kind::Float, 16},
      {"f32", Kind::Float, 32},     {"f64", Kind::Float, 64},
      {"f4E2M1FN", Kind::Float, 4}, {"f8E8M0FNU", Kind::Float, 8}};
  for (const ScalarType &type : types)
    if (type.name == name)
      return &type;
  return nullptr;
}
