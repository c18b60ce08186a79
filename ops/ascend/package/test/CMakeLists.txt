# A project of its own, to be built once the package is installed. See ../README.md.
cmake_minimum_required(VERSION 3.16)
project(fusewell_self_test LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CANN $ENV{ASCEND_HOME_PATH} CACHE PATH "The CANN toolkit")
set(VENDOR $ENV{ASCEND_OPP_PATH}/vendors/fusewell CACHE PATH "The installed package")

add_executable(self_test self_test.cpp cases.cpp)
target_include_directories(self_test PRIVATE ${CANN}/include ${VENDOR}/op_api/include)
target_link_directories(self_test PRIVATE ${CANN}/lib64 ${VENDOR}/op_api/lib)
target_link_libraries(self_test PRIVATE cust_opapi nnopbase ascendcl)
