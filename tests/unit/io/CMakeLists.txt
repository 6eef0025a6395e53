heddle_unit_test(io USES heddle_io)
