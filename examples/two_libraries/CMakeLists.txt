cmake_minimum_required(VERSION 3.19)
project(both C)

find_package(half_norm REQUIRED)
find_package(brain_norm REQUIRED)

add_executable(both both.c)
target_link_libraries(both PRIVATE half_norm::half_norm brain_norm::brain_norm)
