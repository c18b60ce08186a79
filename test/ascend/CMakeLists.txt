# A package is generated while building, and its kernels, host code and self-test run on the model.
set(FUSEWELL_ASCEND_MODELS "" CACHE STRING "More models whose kernels test/ascend runs, with commas between")

file(GLOB model_sources CONFIGURE_DEPENDS model/*.cc)
add_library(ascend_model STATIC ${model_sources})
target_link_libraries(ascend_model PUBLIC fusewell_ops)
target_include_directories(ascend_model PUBLIC model)

add_library(ascend_corpus STATIC corpus/corpus.cc)
target_link_libraries(ascend_corpus PUBLIC fusewell_proto)
target_compile_options(ascend_corpus PUBLIC -O0)
target_compile_definitions(ascend_corpus PRIVATE FUSEWELL_CASES="${PROJECT_SOURCE_DIR}/test/cases"
                                                 FUSEWELL_ASCEND_MODELS="${FUSEWELL_ASCEND_MODELS}")

add_executable(ascend_generate corpus/generate.cc)
target_link_libraries(ascend_generate PRIVATE ascend_corpus)
set(package ${CMAKE_CURRENT_BINARY_DIR}/package)
set(op_sources ${package}/all_kernels.cc ${package}/all_hosts.cc)
set(self_test_sources ${package}/test/self_test.cpp ${package}/test/cases.cpp)
add_custom_command(OUTPUT ${package}/.fusewell-checksums
                   BYPRODUCTS ${op_sources} ${self_test_sources}
                   COMMAND ascend_generate ${package} DEPENDS ascend_generate)
add_custom_target(ascend_package DEPENDS ${package}/.fusewell-checksums)

# The host code links to the tiler in fusewell_ops, of which the package holds a copy.
add_library(ascend_ops OBJECT ${op_sources})
add_dependencies(ascend_ops ascend_package)
target_link_libraries(ascend_ops PUBLIC ascend_model)
target_include_directories(ascend_ops PUBLIC ${package}/include)
target_compile_options(ascend_ops PUBLIC -O0 PRIVATE -Wno-unused-parameter)
set_target_properties(ascend_ops PROPERTIES CXX_STANDARD 17)

fusewell_test(ascend ascend_ops ascend_corpus)

add_executable(ascend_self_test ${self_test_sources})
target_link_libraries(ascend_self_test PRIVATE ascend_ops)
add_test(NAME ascend_self_test COMMAND ascend_self_test)

set_target_properties(ascend_generate ascend_self_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                                  ${PROJECT_BINARY_DIR}/test)
