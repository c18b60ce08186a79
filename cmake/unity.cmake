# With -DCMAKE_UNITY_BUILD=ON, the sources of a folder compile as one file. Most of a source's time
# goes into its headers, so this is several times quicker. File-local names must therefore differ
# within a folder. Sources with flags of their own, and generated ones, still compile alone.

# Groups the sources of every target defined in or below `directory`.
function(fusewell_group_sources directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      # Highway includes each file in simd/ again for every instruction set.
      if(NOT generated AND NOT group STREQUAL "simd")
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES
                                    UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()

  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child ${children})
    fusewell_group_sources(${child})
  endforeach()
endfunction()

fusewell_group_sources(${PROJECT_SOURCE_DIR})
