"""What wakes agents."""
