"""One module for each command. Its function `command` imports what it needs when it runs."""
