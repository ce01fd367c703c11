# Makes MLIR's imported archives depend on LLVM's archives. Distributions build
# them against the shared libLLVM and libMLIR, which a machine with a GPU need
# not have.

llvm_map_components_to_libnames(SPLITK_LLVM_LIBS
  BitWriter Coroutines FrontendOpenMP ipo IRReader Linker native
  NVPTXCodeGen NVPTXDesc NVPTXInfo OrcJIT Passes)
# The execution engine calls the profilers that this LLVM was built with.
foreach(listener LLVMIntelJITEvents LLVMPerfJITEvents)
  if(TARGET ${listener})
    list(APPEND SPLITK_LLVM_LIBS ${listener})
  endif()
endforeach()

get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^MLIR.")
foreach(archive IN LISTS imported)
  get_property(needs TARGET ${archive} PROPERTY INTERFACE_LINK_LIBRARIES)
  get_property(kind TARGET ${archive} PROPERTY TYPE)
  if(kind STREQUAL "STATIC_LIBRARY")
    list(REMOVE_ITEM needs LLVM MLIR $<LINK_ONLY:LLVM> $<LINK_ONLY:MLIR>)
    set_property(TARGET ${archive} PROPERTY INTERFACE_LINK_LIBRARIES
      ${needs} ${SPLITK_LLVM_LIBS})
  endif()
endforeach()

set(SPLITK_STATIC_LINK_OPTIONS
  -fuse-ld=lld LINKER:--gc-sections LINKER:--as-needed)

# A sanitized library takes the sanitizers' functions from the program that
# loads it.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(SPLITK_NO_UNDEFINED LINKER:--no-undefined)
endif()
