add_splitk_executable(splitk-run splitk-run.cpp LINK_LIBS SplitKRunMain)
