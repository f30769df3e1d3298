/* load.scala, as part of the program. */
__asm__(".pushsection .rodata\n.global hudi_script\nhudi_script:\n.incbin \"" HUDI_SCRIPT_FILE
        "\"\n.byte 0\n.popsection");
