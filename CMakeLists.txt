cmake_minimum_required(VERSION 3.25)
project(Fusewell VERSION 0.1.0 LANGUAGES C CXX)

option(FUSEWELL_TESTS "Build the tests" ON)
set(FUSEWELL_SANITIZE "" CACHE STRING "Clang's sanitizers, such as address,undefined")

include(cmake/settings.cmake)
if(FUSEWELL_SANITIZE)
  include(cmake/sanitize.cmake)
endif()

find_package(absl REQUIRED)
find_package(hwy REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)

# Each folder uses only those before it.
foreach(folder graph tiling ops fusion_rules dialects proto plugin cli)
  add_subdirectory(${folder})
endforeach()

include(cmake/install.cmake)
add_subdirectory(bench/micro)

if(FUSEWELL_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

if(CMAKE_UNITY_BUILD)
  include(cmake/unity.cmake)
endif()
