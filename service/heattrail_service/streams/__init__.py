"""The process that supervises workers and publishes their results. It touches no raw pixels."""
