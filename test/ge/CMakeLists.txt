fusewell_test(ge fusewell_proto fusewell_ge_schema fusewell_ge_core)
add_test(NAME ge_golden COMMAND fusewell golden test/ge/golden WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
