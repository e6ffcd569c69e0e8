"""What `heattrail eval` scores, and how it reports."""
