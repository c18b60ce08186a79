find_package(Protobuf REQUIRED CONFIG)

# One library holds every format. A format's folder adds its own schemas and libraries to it.
fusewell_library(proto fusewell_dialects absl::crc32c protobuf::libprotobuf)

file(GLOB formats CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(format ${formats})
  cmake_path(GET format PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
