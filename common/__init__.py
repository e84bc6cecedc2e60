"""What every layer shares: errors, questions and replies, stable hashing."""
