add_splitk_executable(splitk-compile splitk-compile.cpp LINK_LIBS SplitKCompileMain)
