heddle_unit_test(json USES heddle_json)
