//===- Ptxas.cpp - Assembles PTX with NVIDIA's assembler ------------------===//

#include "Ptxas.h"

#include "splitk/Runtime/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using ::splitk::makeError;

Expected<std::string> mlir::splitk::assemble(StringRef ptx, StringRef chip) {
  ErrorOr<std::string> ptxas = sys::findProgramByName("ptxas");
  if (!ptxas)
    return makeError("a cubin needs the CUDA toolkit's ptxas, which is not on "
                     "PATH; PTX needs nothing");
  SmallString<128> directory;
  if (std::error_code code =
          sys::fs::createUniqueDirectory("splitk", directory))
    return makeError("cannot create a temporary directory: {0}",
                     code.message());
  // NOLINTNEXTLINE(bugprone-unused-return-value): litter is no reason to fail.
  scope_exit cleanup([&] { (void)sys::fs::remove_directories(directory); });
  std::string input = (directory + "/in.ptx").str();
  std::string output = (directory + "/out.cubin").str();
  std::string log = (directory + "/log").str();
  if (std::error_code code = sys::writeFileWithEncoding(input, ptx))
    return createFileError(input, code);

  int status = sys::ExecuteAndWait(
      *ptxas, {*ptxas, "--gpu-name", chip, input, "-o", output},
      /*Env=*/std::nullopt, /*Redirects=*/{StringRef(), log, log});
  auto contents = MemoryBuffer::getFile(status == 0 ? output : log);
  StringRef text = contents ? (*contents)->getBuffer() : "";
  if (status != 0 || !contents)
    return makeError("{0} failed with status {1}:\n{2}", *ptxas, status,
                     text.trim());
  return text.str();
}
