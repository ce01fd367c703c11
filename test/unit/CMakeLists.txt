add_subdirectory(Emulator)
add_subdirectory(Conversion)
