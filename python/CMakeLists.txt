find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind REQUIRED CONFIG)
# XLA's FFI is headers only, so nothing of jaxlib is linked.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import jaxlib; print(jaxlib.__path__[0])"
  OUTPUT_VARIABLE jaxlib_dir OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/Call.cpp
  src/Compiler.cpp
  src/Core.cpp
  src/Tensors.cpp
  src/Worker.cpp
  src/Xla.cpp)
target_include_directories(_core SYSTEM PRIVATE ${jaxlib_dir}/include)
target_compile_options(_core PRIVATE -O2 -Wall -Wextra)
target_link_libraries(_core PRIVATE SplitKCAPI)

# Triton and JAX bring LLVMs of their own into the process, so ours is hidden.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
target_link_options(_core PRIVATE ${SPLITK_STATIC_LINK_OPTIONS}
  LINKER:--version-script=${exports})
set_target_properties(_core PROPERTIES LINK_DEPENDS ${exports})

install(TARGETS _core LIBRARY DESTINATION splitk COMPONENT python EXCLUDE_FROM_ALL)

# What the output of splitk-opt --splitk-host-to-llvm runs on.
install(TARGETS splitk_host LIBRARY DESTINATION splitk/lib
  COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_SOURCE_DIR}/include/splitk-c/Host.h
  DESTINATION splitk/include/splitk-c COMPONENT python EXCLUDE_FROM_ALL)
