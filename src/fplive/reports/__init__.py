"""Text, HTML, plots and pictures."""
