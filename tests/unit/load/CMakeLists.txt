heddle_unit_test(load USES heddle_load)
