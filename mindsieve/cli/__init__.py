"""The command line. `main` puts the commands together, and each `*_commands` module defines some, with their options.

A command's docstring is its help. It imports what it needs only when it runs, so that commands which read start at
once.
"""
