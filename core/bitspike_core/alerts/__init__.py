"""From values to tail scores, and from scores to incidents."""
