"""What `pith doctor` and `pith setup` check. No check disturbs a running bot."""
