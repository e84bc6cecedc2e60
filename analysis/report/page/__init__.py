"""Makes the report, which is one HTML file that loads nothing."""
