"""Scoring the tracks of many targets."""
