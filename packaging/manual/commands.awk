# Prints the names of a program's commands.
END { for (i = 1; i <= items[0]; i++) if (kind[0, i] == "command") print names[0, i] }
