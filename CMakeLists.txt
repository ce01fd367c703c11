cmake_minimum_required(VERSION 3.25)
# Before project(), which would set it to a build without optimisation.
set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo")
project(SplitK VERSION 0.1.0 LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(tests_by_default ON)
endif()
option(SPLITK_INCLUDE_TESTS "Build the tests" ${tests_by_default})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
message(STATUS "Using MLIR ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}")
if(NOT NVPTX IN_LIST LLVM_TARGETS_TO_BUILD OR NOT TARGET MLIRExecutionEngine)
  message(FATAL_ERROR "splitk needs an MLIR that was built with "
    "LLVM_TARGETS_TO_BUILD=\"host;NVPTX\" and its execution engine, but the one "
    "in ${MLIR_DIR} has the targets \"${LLVM_TARGETS_TO_BUILD}\" and "
    "MLIR_ENABLE_EXECUTION_ENGINE=${MLIR_ENABLE_EXECUTION_ENGINE}")
endif()
list(APPEND CMAKE_MODULE_PATH
  ${PROJECT_SOURCE_DIR}/cmake ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(GNUInstallDirs)
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(AddSplitK)
include(StaticMLIR)

add_subdirectory(include/splitk)
add_subdirectory(lib)
add_subdirectory(tools)
include(Install)
if(SKBUILD)
  add_subdirectory(python)
endif()

add_custom_target(splitk-docs
  COMMAND ${CMAKE_COMMAND} -D TABLEGEN=$<TARGET_FILE:mlir-tblgen>
    -D MLIR_INCLUDE=${LLVM_MAIN_INCLUDE_DIR}
    -D OUTPUT=${PROJECT_SOURCE_DIR}/docs/reference
    -P ${PROJECT_SOURCE_DIR}/cmake/GenerateReference.cmake
  COMMENT "Regenerating docs/reference")

if(SPLITK_INCLUDE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
