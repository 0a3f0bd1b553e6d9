cmake_minimum_required(VERSION 3.22)
project(bisectbot VERSION 0.1.0 LANGUAGES C CXX)

option(BB_WERROR "Treat warnings as errors" OFF)
option(BB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BB_FUZZ "Build the libFuzzer targets, with the sanitizers; needs clang" OFF)
option(BB_COVERAGE "Count the lines that run" OFF)
option(BB_TESTS "Build the unit tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions guard verdicts, so they stay on in every build type.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wvla)
add_compile_definitions(_GNU_SOURCE PCRE2_CODE_UNIT_WIDTH=8 BB_VERSION="${PROJECT_VERSION}")
if(BB_WERROR)
  add_compile_options(-Werror)
endif()
if(BB_SANITIZE OR BB_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(BB_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(BB_COVERAGE)
  add_compile_options(-O0 --coverage)
  add_link_options(--coverage)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  libgit2 libcurl jansson libssh2 sqlite3 yaml-0.1 libzip zlib libxml-2.0 libpcre2-8 libcrypto
  tomlplusplus libmicrohttpd)

# base/embedded.h: everything under config/, and whatever under bot/ is not C.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} bot/* config/*)
list(FILTER embedded EXCLUDE REGEX "\\.(c|cpp|h|pyc|orig|swp)$|~$")
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${PROJECT_BINARY_DIR}/embedded_files.c
          -P cmake/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS cmake/embed.cmake ${embedded_paths}
  VERBATIM)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS bot/*.c bot/*.cpp)
file(GLOB cli_sources CONFIGURE_DEPENDS bot/cli/*.c)
list(REMOVE_ITEM core_sources ${cli_sources})
add_library(core STATIC ${core_sources} embedded_files.c)
target_include_directories(core PUBLIC include)
target_link_libraries(core PUBLIC PkgConfig::LIBS m)

add_executable(bisectbot ${cli_sources})
# The whole archive, so that two functions of one name are an error and not a silent choice.
target_link_libraries(bisectbot PRIVATE -Wl,--whole-archive core -Wl,--no-whole-archive)

include(cmake/install.cmake)

if(BB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
