add_subdirectory(IR)
add_subdirectory(Preparation)
add_subdirectory(Conversion/SplitKToLoops)
add_subdirectory(Conversion/ExpandMath)
