# These belong to the dialect because its instruction families use them.
target_sources(SplitKDialect PRIVATE
  FlatMemory.cpp
  Int.cpp
  KernelBuilder.cpp
  Words.cpp)
