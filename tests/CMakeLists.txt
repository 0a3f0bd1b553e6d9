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
target_sources(test_progress PRIVATE ${PROJECT_SOURCE_DIR}/bot/cli/progress.c)

file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(source ${benchmarks})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE support)
endforeach()

# Without BB_FUZZ the targets cannot link, but the linters still need to know how they compile.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
add_custom_target(fuzzers)
foreach(source ${fuzz_targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE support)
  if(BB_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  endif()
endforeach()
