"""Parts that the heat-map families share."""
