//===- Fixture.h - Runs a few lines of LLVM IR as a kernel ----------------===//

#ifndef SPLITK_TEST_UNIT_EMULATOR_FIXTURE_H
#define SPLITK_TEST_UNIT_EMULATOR_FIXTURE_H

#include "splitk/Emulator/Emulator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

namespace splitk::test {

using testing::AllOf;
using testing::HasSubstr;

/// Returns `text` with each `from` replaced.
inline std::string edit(std::string text, const std::string &from,
                        const std::string &to = "") {
  EXPECT_THAT(text, HasSubstr(from));
  for (size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

class KernelTest : public testing::Test {
protected:
  /// Runs `body` and returns its error, or "". It may use the buffers `%in` and
  /// `%out`, the tensor map `%map`, `@smem`, `%tid` and `%block`. `%mine`,
  /// `%source` and `%result` point at word `%tid` of `@smem`, `%in` and `%out`.
  std::string run(const std::string &body, uint64_t seed = 0) {
    std::unique_ptr<Emulator> device = Emulator::create({.seed = seed});
    auto library = device->load(R"(
      @smem = external addrspace(3) global [0 x i8], align 1024
      define ptx_kernel void @k(ptr %in, ptr %out,
                                ptr byval([128 x i8]) align 64 %map) {
      entry:
        %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
        %mine = getelementptr i32, ptr addrspace(3) @smem, i32 %tid
        %source = getelementptr i32, ptr %in, i32 %tid
        %result = getelementptr i32, ptr %out, i32 %tid
      )" + body + "\nret void }");
    if (!library)
      return toString(library.takeError());
    DeviceAddress from = device->borrow(in.data(), 4 * in.size());
    DeviceAddress to = device->borrow(out.data(), 4 * out.size());
    TensorMap map = {};
    if (tensor.elementBytes) {
      tensor.base = from;
      if (llvm::Error error = device->encode(tensor).moveInto(map))
        return toString(std::move(error));
    }
    Kernel *kernel = llvm::cantFail((*library)->getKernel("k", config));
    return toString(kernel->launch(config, {&from, &to, &map}, nullptr));
  }

  /// A fault must not depend on the order in which warps run.
  void expectFault(const std::string &body, const std::string &cause) {
    for (uint64_t seed = 0; seed < 8; ++seed)
      EXPECT_THAT(run(body, seed), HasSubstr(cause)) << "seed " << seed;
  }

  void expectSuccess(const std::string &body) {
    for (uint64_t seed = 0; seed < 8; ++seed)
      EXPECT_EQ(run(body, seed), "") << "seed " << seed;
  }

  static std::vector<uint32_t> count(uint32_t size) {
    std::vector<uint32_t> values(size);
    for (uint32_t i = 0; i < size; ++i)
      values[i] = i;
    return values;
  }

  LaunchConfig config = {.block = {64, 1, 1}, .sharedBytes = 1024};
  std::vector<uint32_t> in = count(64);
  std::vector<uint32_t> out = std::vector<uint32_t>(64);
  TensorMapSpec tensor;
};

} // namespace splitk::test

#endif // SPLITK_TEST_UNIT_EMULATOR_FIXTURE_H
