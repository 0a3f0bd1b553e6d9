include(GNUInstallDirs)

# All that is installed, without the tests.
add_custom_target(program ALL)

# The program prints its own man page, completion and schema, so they cannot fall behind it.
function(install_manual part file destination)
  add_custom_command(OUTPUT share/${file}
    COMMAND ${CMAKE_COMMAND} -E make_directory share
    COMMAND bisectbot manual ${part} > share/${file}
    DEPENDS bisectbot)
  add_custom_target(manual_${part} DEPENDS share/${file})
  add_dependencies(program manual_${part})
  install(FILES ${PROJECT_BINARY_DIR}/share/${file} DESTINATION ${destination})
endfunction()

install(TARGETS bisectbot)
install_manual(man bisectbot.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_manual(bash bisectbot.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_manual(schema bisectbot.schema.json ${CMAKE_INSTALL_DATADIR}/bisectbot)
install(DIRECTORY config DESTINATION ${CMAKE_INSTALL_DATADIR}/bisectbot)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md SECURITY.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The bisectbot maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds the upstream commit that broke a roll of a pin")
set(CPACK_PACKAGE_DESCRIPTION
  "Bisects a failed roll of PyTorch or another upstream, with published wheels
first and source builds last, and posts the culprit on GitHub.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, python3, python3-venv")
# The compiler and the headers are for `bisectbot demo`.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, ca-certificates, gcc, libc6-dev, python3-dev")
include(CPack)
