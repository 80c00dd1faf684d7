"""Links that show a conversation to others: making and revoking them, and reading one."""
