# The other tests of the command are pytest's.
add_test(NAME golden COMMAND fusewell golden test/golden WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
