sonde_add_subdirectories()
