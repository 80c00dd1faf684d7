"""What the commands that hold a conversation in a terminal share."""
