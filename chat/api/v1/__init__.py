"""`/v1/`: OpenAI's models and chat completions, with an API token as the key."""
