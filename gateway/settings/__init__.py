"""What an operator can set: config.yaml, and the secrets in .env."""
