cmake_minimum_required(VERSION 3.16)
project(Consumer LANGUAGES C)

find_package(Fusewell 0.1 REQUIRED)
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE Fusewell::fusewell)
add_custom_target(version ALL COMMAND Fusewell::command --version)
