"""One module per command, named in `skctl.dispatch.COMMANDS` and imported only when it runs.

Each has `main(parser, argv, console) -> int`. The parser arrives with the options that all commands share.
"""
