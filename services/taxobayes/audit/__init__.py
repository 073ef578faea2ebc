"""What an update changes, and which labels are in doubt."""
