# Helpers that declare splitk's libraries, tools and generated files.

add_custom_target(splitk-headers)

# What every target needs in order to include splitk's and MLIR's headers.
add_library(SplitKHeaders INTERFACE)
target_include_directories(SplitKHeaders INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(SplitKHeaders SYSTEM INTERFACE
  ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_features(SplitKHeaders INTERFACE cxx_std_20)
install(TARGETS SplitKHeaders EXPORT SplitKTargets)

# Parsing MLIR's headers is most of the cost of a file, so they are parsed once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(SplitKPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(SplitKPrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

function(splitk_set_compile_options target)
  target_link_libraries(${target} PUBLIC SplitKHeaders)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-unused-parameter -fno-exceptions
    -ffunction-sections -fdata-sections)
  if(NOT LLVM_ENABLE_RTTI)
    target_compile_options(${target} PRIVATE -fno-rtti)
  endif()
endfunction()
splitk_set_compile_options(SplitKPrecompiled)

# add_splitk_library(<name> <sources>... [NO_MLIR] [LINK_LIBS <libs>...])
#
# NO_MLIR is for the libraries that use at most LLVM.
function(add_splitk_library name)
  cmake_parse_arguments(ARG "NO_MLIR" "" "LINK_LIBS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  splitk_set_compile_options(${name})
  target_link_libraries(${name} PUBLIC ${ARG_LINK_LIBS})
  if(NOT ARG_NO_MLIR)
    add_dependencies(${name} splitk-headers)
    target_precompile_headers(${name} REUSE_FROM SplitKPrecompiled)
  endif()
  install(TARGETS ${name} EXPORT SplitKTargets)
endfunction()

# add_splitk_executable(<name> <sources>... [LINK_LIBS <libs>...])
function(add_splitk_executable name)
  cmake_parse_arguments(ARG "" "" "LINK_LIBS" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  splitk_set_compile_options(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LINK_LIBS})
  target_link_options(${name} PRIVATE ${SPLITK_STATIC_LINK_OPTIONS})
endfunction()

# splitk_tablegen(<file>.td <output> <generator flags>...)
function(splitk_tablegen definitions output)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  tablegen(MLIR ${output} ${ARGN}
    EXTRA_INCLUDES ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  file(RELATIVE_PATH path ${PROJECT_BINARY_DIR} ${TABLEGEN_OUTPUT})
  string(MAKE_C_IDENTIFIER ${path} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(splitk-headers ${target})
endfunction()
