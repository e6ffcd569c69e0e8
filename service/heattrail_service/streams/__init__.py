"""The front's side of the streams: their lives, their settings and their health."""
