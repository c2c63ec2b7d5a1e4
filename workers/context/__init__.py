"""What the model is shown, decided by pure functions: no database, clock or model."""
