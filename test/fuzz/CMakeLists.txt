add_library(fuzz_targets OBJECT targets.cc)
target_link_libraries(fuzz_targets PUBLIC fusewell_proto)

# The seeds, and every input that once showed a fault.
add_executable(fuzz_replay replay.cc)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
add_test(NAME fuzz_replay COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/inputs)
set(programs fuzz_replay)

# Compiled in every build, so that the linters see it.
add_library(fuzz_hooks OBJECT fuzzer.cc mutator.cc)
target_link_libraries(fuzz_hooks PRIVATE fusewell_proto)

if(FUSEWELL_FUZZING)
  # Its own coverage would pass for the product's.
  target_compile_options(fuzz_hooks PRIVATE -fno-sanitize=all
                                            -fno-sanitize-coverage=inline-8bit-counters,pc-table)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_hooks fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -static-libsan)
  list(APPEND programs fuzzer)
endif()
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
