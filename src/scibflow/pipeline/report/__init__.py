"""The tables, figures and page, from whatever results exist."""
