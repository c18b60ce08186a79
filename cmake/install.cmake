# What `cmake --install` lays out, and the target `products` that builds it.

include(CMakePackageConfigHelpers)

# Hosts load these by their paths, so nothing links to them.
set(plugins fusewell_ort)
if(TARGET fusewell_ge)
  list(APPEND plugins fusewell_ge)
endif()
add_custom_target(products)
add_dependencies(products fusewell fusewell_c ${plugins})

set_target_properties(fusewell PROPERTIES EXPORT_NAME command)
set_target_properties(fusewell_c PROPERTIES EXPORT_NAME fusewell)
set_target_properties(fusewell fusewell_c ${plugins} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# That leaves out folders inside the checkout, such as this one in .env/.
cmake_path(GET GRAPHVIZ_gvplugin_dot_layout PARENT_PATH graphviz_plugins)
set_target_properties(fusewell PROPERTIES INSTALL_RPATH ${graphviz_plugins})
install(TARGETS fusewell fusewell_c EXPORT Fusewell RUNTIME DESTINATION bin LIBRARY DESTINATION lib
        PUBLIC_HEADER DESTINATION include INCLUDES DESTINATION include)
install(TARGETS ${plugins} LIBRARY DESTINATION lib)

install(EXPORT Fusewell NAMESPACE Fusewell:: FILE FusewellConfig.cmake
        DESTINATION lib/cmake/Fusewell)
write_basic_package_version_file(FusewellConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FusewellConfigVersion.cmake DESTINATION lib/cmake/Fusewell)

install(FILES proto/native/graph.proto proto/native/rules.proto
        DESTINATION share/fusewell/proto/native)
install(DIRECTORY examples DESTINATION share/fusewell PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md LICENSE NOTICE DESTINATION share/doc/fusewell)
