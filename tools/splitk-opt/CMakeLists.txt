add_splitk_executable(splitk-opt splitk-opt.cpp LINK_LIBS SplitKOptMain)
