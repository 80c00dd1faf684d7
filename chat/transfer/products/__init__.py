"""Other products' exports: a reader for each, and what turns theirs into our conversations."""
