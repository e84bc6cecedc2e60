"""What holds requests back: rate limits, outages and the budget."""
