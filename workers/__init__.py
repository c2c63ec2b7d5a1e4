"""What happens to a message between the inbox and the outbox."""
