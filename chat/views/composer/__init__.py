"""The message box, with its files, model picker, tool switches and system prompt."""
