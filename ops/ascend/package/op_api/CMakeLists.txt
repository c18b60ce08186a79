# CANN writes both phases of each op's aclnn entry from its definition in op_host:
#
#   aclnn<Op>GetWorkspaceSize(inputs..., attributes..., outputs..., &size, &executor)
#   aclnn<Op>(workspace, size, executor, stream)
file(GLOB entries ${ASCEND_AUTOGEN_PATH}/aclnn_*.cpp)
set_source_files_properties(${entries} PROPERTIES GENERATED TRUE)
npu_op_library(cust_opapi ACLNN ${entries})
npu_op_package_add(${package_name} LIBRARY cust_opapi)
