"""The files to take away: each model's mean rating of each item, as tables and in the user's own workbook."""
