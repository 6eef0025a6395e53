heddle_unit_test(security USES heddle_security)
