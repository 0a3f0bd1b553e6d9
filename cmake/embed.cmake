# Writes OUTPUT, the C table behind base/embedded.h, from FILES (relative to the working folder).
set(arrays "")
set(rows "")
set(index 0)
foreach(path IN LISTS FILES)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char file_${index}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${path}\", (const char *)file_${index}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"bisectbot/base/embedded.h\"\n\n${arrays}\n"
  "const struct bb_embedded_file bb_embedded_files[] = {\n${rows}    {NULL, NULL},\n};\n")
