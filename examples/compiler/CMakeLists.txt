cmake_minimum_required(VERSION 3.25)
project(MyCompiler LANGUAGES C CXX)

find_package(SplitK 0.1 REQUIRED CONFIG)

add_executable(my-compiler my-compiler.cpp)
target_link_libraries(my-compiler PRIVATE SplitKPipelines MLIRLLVMIRTransforms)
target_link_options(my-compiler PRIVATE ${SPLITK_STATIC_LINK_OPTIONS})
