foreach(op ${FUSEWELL_OPS})
  foreach(part def infershape tiling)
    list(APPEND ${part}_sources ${CMAKE_CURRENT_SOURCE_DIR}/${op}/${op}_${part}.cpp)
  endforeach()
endforeach()
file(GLOB_RECURSE tiler_sources fusewell/*.cc)

npu_op_code_gen(SRC ${def_sources} PACKAGE ${package_name} OUT_DIR ${ASCEND_AUTOGEN_PATH})

npu_op_library(cust_optiling TILING ${tiling_sources} ${tiler_sources})
target_include_directories(cust_optiling PRIVATE fusewell)

set(prototypes ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
set_source_files_properties(${prototypes} PROPERTIES GENERATED TRUE)
npu_op_library(cust_op_proto GRAPH ${infershape_sources} ${tiler_sources} ${prototypes})
target_include_directories(cust_op_proto PRIVATE fusewell)

npu_op_package_add(${package_name} LIBRARY cust_optiling cust_op_proto)
