heddle_unit_test(wire USES heddle_wire)
