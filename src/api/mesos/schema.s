        .section .rodata
        .global heddle_mesos_schema_begin, heddle_mesos_schema_end
heddle_mesos_schema_begin:
        .incbin "mesos.schema"
heddle_mesos_schema_end:
        .section .note.GNU-stack, "", %progbits
