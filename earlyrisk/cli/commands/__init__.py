"""One file a command: it is named after the file and defines `command`."""
