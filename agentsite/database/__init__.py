"""The database: its address, its PostgreSQL backend, and bringing it up to date."""
