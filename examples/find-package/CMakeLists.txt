cmake_minimum_required(VERSION 3.25)
project(MyOpt LANGUAGES C CXX)

find_package(SplitK 0.1 REQUIRED CONFIG)

add_executable(my-opt my-opt.cpp)
target_link_libraries(my-opt PRIVATE SplitKPipelines MLIROptLib)
target_link_options(my-opt PRIVATE ${SPLITK_STATIC_LINK_OPTIONS})
