"""What all the figures share: their style, and ways to draw cells and tables."""
