"""What the `doctor` command checks: this installation, and each provider."""
