"""The database backend that `DATABASE_URL` selects. Django looks for it in `base`."""
