fusewell_test(c_api fusewell_c)
target_sources(c_api_test PRIVATE from_c.c)
set_source_files_properties(from_c.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic-errors")
