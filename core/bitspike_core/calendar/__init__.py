"""What a series does at each time of the hour, day, week and month."""
