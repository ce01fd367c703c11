add_subdirectory(splitk-opt)
add_subdirectory(splitk-compile)
add_subdirectory(splitk-run)
add_subdirectory(splitk-lsp-server)
# A plugin needs an MLIR with a shared library.
if(TARGET MLIR)
  add_subdirectory(splitk-plugin)
endif()
