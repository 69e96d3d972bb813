"""What many series' scored rows say together: who departs, who falls silent, what moves alike."""
