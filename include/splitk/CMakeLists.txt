add_subdirectory(IR)
add_subdirectory(Preparation)
add_subdirectory(Conversion/SplitKToLoops)
