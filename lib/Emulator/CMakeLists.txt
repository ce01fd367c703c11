find_package(Boost REQUIRED CONFIG COMPONENTS context)
# The archive, where the distribution has one.
find_library(SPLITK_BOOST_CONTEXT NAMES libboost_context.a boost_context
  NAMES_PER_DIR REQUIRED)
llvm_map_components_to_libnames(llvm_libs
  IRReader native OrcJIT ScalarOpts TransformUtils)

add_splitk_library(SplitKEmulator
  Allocations.cpp
  AsyncCopies.cpp
  Barriers.cpp
  Cluster.cpp
  Emulator.cpp
  Fences.cpp
  GlobalMemory.cpp
  HostCompiler.cpp
  HostRoutines.cpp
  InlineAsm.cpp
  Instrument.cpp
  Instruction.cpp
  Library.cpp
  MBarrier.cpp
  MemoryAccess.cpp
  Mma.cpp
  Scalar.cpp
  SharedMemory.cpp
  TensorMap.cpp
  WarpInstructions.cpp
  Wgmma.cpp
  WgmmaRegisters.cpp
  NO_MLIR
  LINK_LIBS SplitKSupport ${llvm_libs} ${SPLITK_BOOST_CONTEXT})
target_include_directories(SplitKEmulator SYSTEM PRIVATE ${Boost_INCLUDE_DIRS})
# The tests spend their time here, so it is optimised in every build.
target_compile_options(SplitKEmulator PRIVATE -O2 -ffp-contract=off)
# A fiber's frames are never unwound, so ASan's marks on them would stay.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  target_compile_options(SplitKEmulator PRIVATE "SHELL:-mllvm -asan-stack=0")
endif()
