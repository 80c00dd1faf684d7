"""What is done with recordings afterwards: replaying, verifying, rerunning and comparing them."""
