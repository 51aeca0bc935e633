"""What a statistic is, what it is asked, and what it returns."""
