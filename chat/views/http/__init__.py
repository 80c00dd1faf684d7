"""What all routes share: access, errors, limits on bodies and server-sent events."""
