add_subdirectory(splitk-opt)
