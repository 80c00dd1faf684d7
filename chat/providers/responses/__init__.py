"""OpenAI's Responses protocol, used without state: each request holds the whole history."""
