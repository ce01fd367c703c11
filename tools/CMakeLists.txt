add_subdirectory(splitk-opt)
add_subdirectory(splitk-compile)
add_subdirectory(splitk-run)
