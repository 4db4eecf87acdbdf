"""What a running controller tells those who watch it: metrics, logs and traces."""
