//===- SurveySource.cpp - A product from a few words ----------------------===//

#include "splitk/Harness/Survey.h"
#include "splitk/Runtime/Errors.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;
using namespace mlir::splitk;
using llvm::formatv;

static constexpr unsigned kScaleGroup = 128;

namespace {
/// A dimension's letter, and how many of it share an element.
struct Axis {
  char dim;
  unsigned sharing = 1;
};

class Writer {
public:
  /// Fails unless `words` describe a product.
  bool read(StringRef words);
  std::string write();

private:
  bool readOption(StringRef word);
  void add(SmallVector<Axis> axes, StringRef element);
  void addWeight(unsigned rowSharing, unsigned depthSharing, StringRef element);
  std::string addScales();

  /// By the letters b, m, n and k.
  std::map<char, unsigned> sizes;
  StringRef factor, sum, output, axesA, axesB;
  unsigned codeBits = 0;
  char packed = 0;
  bool folds = false;
  SmallVector<std::string> types, maps;
};
} // namespace

bool Writer::readOption(StringRef word) {
  if (word.consume_front("groups"))
    return llvm::to_integer(word, sizes['b'], 10) && sizes['b'];
  if (llvm::is_contained({"int4k", "int8k", "int4n"}, word))
    std::tie(codeBits, packed) = std::pair(word[3] - '0', word[4]);
  else if (word == "fold")
    folds = true;
  else
    return false;
  return !(codeBits && folds);
}

bool Writer::read(StringRef words) {
  auto parts = llvm::to_vector(llvm::split(words, ' '));
  auto numbers = llvm::to_vector(llvm::split(parts.front(), 'x'));
  if (parts.size() < 6 || numbers.size() != 3)
    return false;
  for (auto [dim, text] : llvm::zip(StringRef("mnk"), numbers))
    if (!llvm::to_integer(text, sizes[dim], 10) || !sizes[dim])
      return false;
  std::tie(factor, sum, output, axesA, axesB) =
      std::tie(parts[1], parts[2], parts[3], parts[4], parts[5]);
  return llvm::all_of(parts,
                      [](StringRef text) {
                        return llvm::all_of(text, llvm::isAlnum);
                      }) &&
         llvm::is_contained({"mk", "km"}, axesA) &&
         llvm::is_contained({"nk", "kn"}, axesB) &&
         llvm::all_of(llvm::drop_begin(parts, 6),
                      [&](StringRef word) { return readOption(word); });
}

void Writer::add(SmallVector<Axis> axes, StringRef element) {
  std::string extents;
  SmallVector<std::string> indices;
  for (auto [dim, sharing] : axes) {
    extents += formatv("{0}x", llvm::divideCeil(sizes[dim], sharing));
    indices.push_back(formatv("{0} floordiv {1}", dim, sharing));
  }
  types.push_back(formatv("memref<{0}{1}>", extents, element));
  maps.push_back(
      formatv("affine_map<(b, m, n, k) -> ({0})>", llvm::join(indices, ", ")));
}

void Writer::addWeight(unsigned rowSharing, unsigned depthSharing,
                       StringRef element) {
  SmallVector<Axis> axes(sizes.count('b'), {'b'});
  for (char dim : axesB)
    axes.push_back({dim, dim == 'n' ? rowSharing : depthSharing});
  add(axes, element);
}

/// Returns the region that reads them, if there are any.
std::string Writer::addScales() {
  if (folds) {
    add({{'m'}, {'k', kScaleGroup}}, sum);
    addWeight(kScaleGroup, kScaleGroup, sum);
    return formatv("fold {{ ^bb0(%part: {0}, %row: {0}, %block: {0}): "
                   "%scale = arith.mulf %row, %block : {0} "
                   "%term = arith.mulf %part, %scale : {0} "
                   "splitk.yield %term : {0} }",
                   sum);
  }
  if (!codeBits)
    return "";
  addWeight(1, kScaleGroup, factor);
  return formatv("decode_b {{ ^bb0(%word: i32, %scale: {0}): "
                 "%at = splitk.index {1} "
                 "%place = arith.index_cast %at : index to i32 "
                 "%bits = arith.constant {2} : i32 "
                 "%top = arith.constant 31 : i32 "
                 "%first = arith.muli %place, %bits : i32 "
                 "%shift = arith.andi %first, %top : i32 "
                 "%low = arith.shrui %word, %shift : i32 "
                 "%code = arith.trunci %low : i32 to i{2} "
                 "%real = arith.sitofp %code : i{2} to {0} "
                 "%weight = arith.mulf %real, %scale : {0} "
                 "splitk.yield %weight : {0} }",
                 factor, packed, codeBits);
}

std::string Writer::write() {
  add({{axesA[0]}, {axesA[1]}}, factor);
  auto getSharing = [&](char dim) { return dim == packed ? 32 / codeBits : 1; };
  addWeight(getSharing('n'), getSharing('k'), codeBits ? "i32" : factor);
  std::string attributes =
      folds ? formatv(", period = {0}", kScaleGroup).str() : "";
  if (sizes.count('b')) {
    add({{'m'}}, "i32");
    attributes += ", grouping = #splitk.grouping<indices>";
  }
  std::string region = addScales();
  add({{'m'}, {'n'}}, output);

  SmallVector<std::string> names, arguments;
  for (auto [index, type] : llvm::enumerate(types)) {
    names.push_back(formatv("%arg{0}", index));
    arguments.push_back(names.back() + ": " + type);
  }
  std::string epilogue =
      sum == output
          ? "splitk.yield %sum"
          : formatv("%out = arith.truncf %sum : {0} to {1} splitk.yield %out",
                    sum, output)
                .str();
  return formatv("func.func @main({0}) {{ "
                 "splitk.gemm {{indexing_maps = [{1}]{2}} "
                 "ins({3} : {4}) outs({5} : {6}) {7} {{ "
                 "^bb0(%sum: {8}): {9} : {10} } return }",
                 llvm::join(arguments, ", "), llvm::join(maps, ", "),
                 attributes, llvm::join(llvm::drop_end(names), ", "),
                 llvm::join(llvm::drop_end(types), ", "), names.back(),
                 types.back(), region, sum, epilogue, output);
}

llvm::Expected<std::string> mlir::splitk::getSurveySource(StringRef words) {
  Writer writer;
  if (!writer.read(words))
    return rt::makeError("expected a problem such as '16x4096x4096 bf16 f32 "
                         "bf16 mk nk', but got '{0}'",
                         words);
  return writer.write();
}
