fusewell_library(ops fusewell_tiling hwy::hwy Threads::Threads)

# The code generator is for x86-64. Other processors interpret the same routines.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_package(xbyak REQUIRED)
  target_link_libraries(fusewell_ops PRIVATE xbyak::xbyak)
else()
  file(GLOB generator cpu/x86/*.cc)
  set_source_files_properties(${generator} PROPERTIES HEADER_FILE_ONLY ON)
endif()

include(ascend/embed.cmake)
fusewell_embed_package(${CMAKE_CURRENT_BINARY_DIR}/ascend_files.cc)
target_sources(fusewell_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/ascend_files.cc)
