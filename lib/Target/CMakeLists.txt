add_splitk_library(SplitKTarget NO_MLIR
  Chip.cpp
  Mma.cpp

  LINK_LIBS SplitKLayout)
