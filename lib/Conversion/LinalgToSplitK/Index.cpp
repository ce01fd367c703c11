//===- Index.cpp - An index as a sum of digits ----------------------------===//

#include "Index.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

int64_t Digit::getSize() const {
  if (modulus)
    return modulus;
  return limit == kDynamic ? kDynamic : llvm::divideCeilSigned(limit, divisor);
}

static bool continues(const Index::Term &low, const Index::Term &high) {
  return low.digit.variable == high.digit.variable && low.digit.modulus &&
         low.digit.divisor * low.digit.modulus == high.digit.divisor &&
         low.weight * low.digit.modulus == high.weight;
}

Index::Index(SmallVector<Term, 1> given, int64_t offset) : offset(offset) {
  llvm::sort(given,
             [](const Term &x, const Term &y) { return x.weight < y.weight; });
  for (const Term &term : given) {
    if (!term.weight || term.digit.getSize() == 1)
      continue;
    if (!terms.empty() && continues(terms.back(), term))
      terms.back().digit.modulus *= term.digit.modulus;
    else
      terms.push_back(term);
  }
}

int64_t Index::getLimit() const {
  int64_t limit = offset + 1;
  for (const auto &[digit, weight] : terms) {
    if (digit.getSize() == kDynamic)
      return kDynamic;
    limit += weight * (digit.getSize() - 1);
  }
  return limit;
}

Index Index::operator+(const Index &other) const {
  SmallVector<Term, 1> all = terms;
  all.append(other.terms);
  return {all, offset + other.offset};
}

Index Index::operator*(int64_t factor) const {
  SmallVector<Term, 1> scaled = terms;
  for (Term &term : scaled)
    term.weight *= factor;
  return {scaled, offset * factor};
}

std::optional<std::pair<Index, Index>> Index::divide(int64_t divisor) const {
  if (divisor < 1)
    return std::nullopt;
  SmallVector<Term, 1> high, low;
  for (auto [digit, weight] : terms) {
    if (weight % divisor == 0) {
      high.push_back({digit, weight / divisor});
      continue;
    }
    int64_t cut = divisor / weight, size = digit.getSize();
    if (divisor % weight == 0 && digit.modulus % cut == 0 &&
        (size == kDynamic || size > cut)) {
      high.push_back({{digit.variable, digit.limit, digit.divisor * cut,
                       digit.modulus / cut},
                      1});
      digit.modulus = cut;
    }
    low.push_back({digit, weight});
  }
  Index remainder(low, offset % divisor);
  if (remainder.isDynamic() || remainder.getLimit() > divisor)
    return std::nullopt;
  return std::pair(Index(high, offset / divisor), remainder);
}

SmallVector<Digit> splitk::getDigits(ArrayRef<Index> indices) {
  SmallVector<Digit> digits;
  for (const Index &index : indices)
    for (const Index::Term &term : index.getTerms())
      digits.push_back(term.digit);
  return digits;
}

std::optional<int64_t> splitk::getSharing(ArrayRef<Digit> digits, Dim dim) {
  std::optional<int64_t> sharing;
  for (const Digit &digit : digits)
    if (digit.isOf(dim))
      sharing = std::gcd(sharing.value_or(0), digit.divisor);
  return sharing;
}
