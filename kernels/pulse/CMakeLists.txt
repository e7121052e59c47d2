sonde_add_method(pulse SOURCES shapes.c)
