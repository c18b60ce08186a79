# Writes `output`, the source of ascend::FixedFiles(): the files that every package holds as they
# are. They are package/, and the tiler with the expressions that it evaluates.
function(fusewell_embed_package output)
  set(package ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${package}/*)
  file(GLOB tiler CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tiling/*.h ${PROJECT_SOURCE_DIR}/tiling/*.cc
       ${PROJECT_SOURCE_DIR}/graph/expr.*)
  set(entries "")
  foreach(source ${sources} ${tiler})
    if(source IN_LIST tiler)
      file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
      set(path op_host/fusewell/${path})
    else()
      file(RELATIVE_PATH path ${package} ${source})
    endif()
    file(READ ${source} text)
    string(APPEND entries "{\"${path}\", R\"fusewell(${text})fusewell\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} ${tiler})
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "ops/ascend/package.h"
fusewell::ascend::Files fusewell::ascend::FixedFiles() { return {
@entries@}; }
]])
endfunction()
