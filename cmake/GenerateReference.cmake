# Writes the reference pages from the ODS definitions. Run by the target
# splitk-docs, as: cmake -D TABLEGEN=... -D MLIR_INCLUDE=... -D OUTPUT=... -P

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

function(generate page title pattern)
  file(GLOB_RECURSE definitions ${root}/include/splitk/${pattern})
  list(TRANSFORM definitions REPLACE ".+" "include \"\\0\"\n")
  string(JOIN "" source ${definitions})
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E echo ${source}
    COMMAND ${TABLEGEN} -I ${root}/include -I ${MLIR_INCLUDE} ${ARGN}
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  # Drop the banner and what only mlir.llvm.org renders.
  string(REGEX REPLACE "<!--[^\n]*-->\n|\\[TOC\\]\n" "" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n\n" text "${title}\n${text}")
  string(STRIP "${text}" text)
  file(WRITE ${OUTPUT}/${page}.md
    "<!-- Generated from ODS by the target splitk-docs. Do not edit. -->\n\n${text}\n")
endfunction()

generate(dialect "" IR/*.td -gen-dialect-doc -dialect=splitk)
generate(passes "# Passes\n" Passes.td -gen-pass-doc)
generate(transform-ops "# Transform dialect ops\n" TransformOps/*.td -gen-op-doc)
