"""What a resampling made, in figures, and the HTML pages and charts that show it and an evaluation."""
