"""Reads and stores a file of any size with only a little of it in memory."""
