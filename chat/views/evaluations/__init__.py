"""An agent's evaluations in the page: starting one, and its report."""
