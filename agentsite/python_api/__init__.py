"""What lies behind `agentsite.api` and `agentsite.testing`. Import from those instead."""
