pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is one program; the other files there are shared by all of them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB support_sources CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM support_sources ${unit_tests})
add_library(support STATIC ${support_sources})
target_link_libraries(support PUBLIC core PkgConfig::CMOCKA)
target_include_directories(support PUBLIC ${PROJECT_SOURCE_DIR}/bot)
target_compile_definitions(support PUBLIC
  BB_SOURCE_DIR="${PROJECT_SOURCE_DIR}" BB_PROGRAM="${PROJECT_BINARY_DIR}/bisectbot")

foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(source ${benchmarks})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
endforeach()
