"""Mathematics on arrays. Nothing here knows of HTTP, stores or clocks."""
