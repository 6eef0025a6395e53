        .section .rodata
        .global heddle_supervisor_begin, heddle_supervisor_end
heddle_supervisor_begin:
        .incbin "heddle_supervisor"
heddle_supervisor_end:
        .section .note.GNU-stack, "", %progbits
