# Appends to `list` splitk's own libraries among `target` and all that it needs.
function(splitk_collect_libraries target list)
  if(NOT target MATCHES "^SplitK" OR target IN_LIST ${list} OR
     target STREQUAL "SplitKHeaders")
    return()
  endif()
  list(APPEND ${list} ${target})
  get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
  foreach(need IN LISTS needs)
    splitk_collect_libraries(${need} ${list})
  endforeach()
  return(PROPAGATE ${list})
endfunction()

# A plugin must share its host's MLIR. So it takes splitk's archives as files,
# which leaves behind the archives of MLIR that they depend on.
splitk_collect_libraries(SplitKPipelines libraries)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>")

add_library(SplitKPlugin MODULE splitk-plugin.cpp)
splitk_set_compile_options(SplitKPlugin)
add_dependencies(SplitKPlugin SplitKPipelines)
set_target_properties(SplitKPlugin PROPERTIES PREFIX "" LINK_DEPENDS "${libraries}")
target_link_libraries(SplitKPlugin PRIVATE ${libraries} MLIR LLVM)
target_link_options(SplitKPlugin PRIVATE
  ${SPLITK_STATIC_LINK_OPTIONS} ${SPLITK_NO_UNDEFINED})
install(TARGETS SplitKPlugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
