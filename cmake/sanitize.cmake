# Instruments the build with FUSEWELL_SANITIZE. Any finding ends the program.

set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only -gno-column-info -DNDEBUG")
if(FUSEWELL_SANITIZE MATCHES "address|thread")
  # This code is slow to optimise, so only the libraries that loop over tensors are.
  cmake_language(DEFER CALL set_property TARGET fusewell_graph fusewell_ops APPEND PROPERTY
                 COMPILE_OPTIONS -O1)
else()
  # The fuzzer's own build. With no ASan to check indices, Abseil's containers do.
  add_compile_options(-O1 $<$<COMPILE_LANGUAGE:CXX>:-include${CMAKE_CURRENT_LIST_DIR}/hardened.h>)
endif()
add_compile_options(-fsanitize=${FUSEWELL_SANITIZE} -fno-sanitize-recover=all
                    -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
# The libraries that we link to were built by GCC, without sanitizers.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fclang-abi-compat=17>)
find_path(ABSL_INCLUDE_DIR absl/base/config.h REQUIRED)
include_directories(SYSTEM ${ABSL_INCLUDE_DIR})
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-include${CMAKE_CURRENT_LIST_DIR}/plain_libraries.h>)

# A shared runtime lets the plugins link with no undefined symbol, and Python preload it.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir OUTPUT_VARIABLE runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
add_link_options(-fsanitize=${FUSEWELL_SANITIZE} -shared-libsan LINKER:-rpath,${runtime})

if(NOT FUSEWELL_SANITIZE MATCHES thread)
  # For the fuzzer. Tracing comparisons would slow the tests severalfold.
  set(FUSEWELL_FUZZING ON)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
