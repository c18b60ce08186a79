fusewell_test(fusion fusewell_dialects)
target_sources(fusion_test PRIVATE ../cpu/harness.cc)
