"""Everything between the socket and the view, and the server's start and stop."""
