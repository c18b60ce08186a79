cmake_minimum_required(VERSION 3.16)
project(fusewell_ops LANGUAGES C CXX)

# Sets ASCEND_COMPUTE_UNIT, and lists the ops as FUSEWELL_OPS.
include(ops.cmake)
set(CMAKE_CXX_STANDARD 17)
find_package(ASC REQUIRED)

set(package_name fusewell)
npu_op_package(${package_name} TYPE RUN CONFIG INSTALL_PATH ${CMAKE_BINARY_DIR})

add_subdirectory(op_host)
add_subdirectory(op_api)
add_subdirectory(op_kernel)
