"""Programs that are sent into the sandbox as text. They can import nothing of ours."""
