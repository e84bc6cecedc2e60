"""Writes workbooks for human raters to fill in, and reads them back."""
